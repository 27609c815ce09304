keel_add_test(storage_test
  SOURCES commitlog_test.cpp conformance_test.cpp cutting_test.cpp recovery_test.cpp
  LIBRARIES keel::storage_conformance keel_plugin_rig PkgConfig::deflate
  NEEDS storage_commitlog storage_memory)
