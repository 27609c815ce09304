keel_add_test(broker_test
  SOURCES
    consuming_test.cpp
    deferred_test.cpp
    durability_test.cpp
    following_test.cpp
    membership_test.cpp
    metering_test.cpp
    popping_test.cpp
    positions_test.cpp
    producing_test.cpp
    renewals_test.cpp
    test_broker.cpp
  LIBRARIES grpc_renewals keel_broker keel_plugin_rig absl::btree fmt::fmt PkgConfig::deflate
            PkgConfig::lz4 PkgConfig::zstd
  NEEDS keel_plugins)
