keel_add_test(crash_test SOURCES crash_test.cpp LIBRARIES keel_test_client fmt::fmt
              NEEDS keel keel_plugins)

keel_add_test(pending_crash_test SOURCES pending_crash_test.cpp LIBRARIES keel_test_client fmt::fmt
              NEEDS keel keel_plugins)

keel_add_test(startup_test
  SOURCES assembly_test.cpp startup_test.cpp
  LIBRARIES keel_broker keel_node keel_samples
  NEEDS keel keel_plugins)

keel_add_test(cluster_test SOURCES cluster_test.cpp LIBRARIES keel_test_client fmt::fmt
              NEEDS keel keel_plugins)

# It also runs against Apache's broker: tests/interop/run --suite cpp.
keel_add_test(command_test
  SOURCES commands/admin_test.cpp commands/help_test.cpp commands/streams_test.cpp
  LIBRARIES keel::client keel_test_client fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins)
