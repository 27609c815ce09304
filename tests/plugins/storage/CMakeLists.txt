keel_add_test(storage_test
  SOURCES commitlog_test.cpp conformance_test.cpp cutting_test.cpp encrypted_test.cpp
          recovery_test.cpp sizes_test.cpp watched_syncs.cpp
  LIBRARIES keel::storage_conformance keel_plugin_rig PkgConfig::deflate
  NEEDS storage_commitlog storage_encrypted storage_memory)

keel_add_test(encrypted_broker_test
  SOURCES encrypted_broker_test.cpp ../replication/replica_process.cpp
  LIBRARIES keel_test_client fmt::fmt
  NEEDS keel keel_check keel_plugins)

keel_add_test(backup_test
  SOURCES backup_test.cpp watched_syncs.cpp
  LIBRARIES keel_plugin_rig
  NEEDS storage_commitlog)
# It uses the conformance suite's helpers, but none of its tests.
target_include_directories(backup_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/conformance/include)

keel_add_test(backup_command_test
  SOURCES backup_command_test.cpp ../replication/replica_process.cpp
  LIBRARIES keel_test_client fmt::fmt
  NEEDS keel keel_plugins)
