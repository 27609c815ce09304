keel_add_test(tls_test
  SOURCES
    between_nodes_test.cpp
    client_certificates_test.cpp
    etcd_test.cpp
    renewal_test.cpp
    replica_links_test.cpp
    ../plugins/replication/replica_process.cpp
  LIBRARIES keel::client keel_test_client fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins)
