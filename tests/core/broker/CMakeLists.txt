keel_add_test(broker_test
  SOURCES
    consuming_test.cpp
    deferred_test.cpp
    durability_test.cpp
    membership_test.cpp
    popping_test.cpp
    positions_test.cpp
    producing_test.cpp
    test_broker.cpp
  LIBRARIES keel_broker keel_plugin_rig absl::btree fmt::fmt PkgConfig::deflate PkgConfig::lz4 PkgConfig::zstd
  NEEDS keel_plugins)
