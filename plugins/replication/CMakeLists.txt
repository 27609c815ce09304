keel_add_plugin(replication standalone SOURCES standalone/standalone.cpp)

add_library(keel_replication_common STATIC
  common/log_receiver.cpp
  common/replica_listener.cpp
  common/follower.cpp
  common/history.cpp
  common/leader.cpp
  common/link.cpp
  common/quorum.cpp
  common/replica.cpp
  common/socket.cpp)
target_include_directories(keel_replication_common PUBLIC .)
target_link_libraries(keel_replication_common PUBLIC keel_security fmt::fmt Threads::Threads)

keel_add_plugin(replication master_slave
  SOURCES master_slave/master_slave.cpp master_slave/tail_recovery.cpp
  LIBRARIES keel_replication_common)

keel_add_plugin(replication failover
  SOURCES
    failover/election.cpp
    failover/etcd.cpp
    failover/etcd_options.cpp
    failover/http_connection.cpp
    failover/failover.cpp
    failover/election_store.cpp
    failover/election_loop.cpp
  LIBRARIES keel_replication_common absl::strings PkgConfig::curl nlohmann_json::nlohmann_json)
