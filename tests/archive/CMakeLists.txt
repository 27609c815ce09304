keel_add_test(archive_test
  SOURCES
    ../plugins/replication/replica_process.cpp
    replica_archive_test.cpp
    s3_faults_test.cpp
    store_backup_test.cpp
    store_verify_test.cpp
  LIBRARIES keel::client keel_test_client keel_test_s3 fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins)
