keel_add_test(replication_rules_test
  SOURCES
    election_test.cpp
    history_test.cpp
    quorum_test.cpp
    ${PROJECT_SOURCE_DIR}/plugins/replication/failover/election.cpp
  LIBRARIES keel_replication_common)

keel_add_test(replication_test
  SOURCES failover_test.cpp master_slave_test.cpp replica_process.cpp wall_clock_test.cpp
  LIBRARIES keel_test_client fmt::fmt
  NEEDS keel keel_plugins)
