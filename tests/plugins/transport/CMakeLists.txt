keel_add_test(transport_remoting_test SOURCES broker_port_test.cpp forwarding_test.cpp name_server_test.cpp
              LIBRARIES grpc_forwarding keel_plugin_rig keel_test_client fmt::fmt NEEDS keel keel_plugins)
