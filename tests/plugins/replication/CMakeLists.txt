keel_add_test(replication_rules_test
  SOURCES
    election_test.cpp
    history_test.cpp
    quorum_test.cpp
    ${PROJECT_SOURCE_DIR}/plugins/replication/failover/election.cpp
  LIBRARIES keel_replication_common)

keel_add_test(replication_test
  SOURCES failover_test.cpp master_slave_test.cpp operating_test.cpp replica_process.cpp registrations_test.cpp
          wall_clock_test.cpp
  LIBRARIES keel::client keel_test_client fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins)
