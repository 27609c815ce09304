keel_add_test(transport_remoting_test
              SOURCES broker_port_test.cpp configs_test.cpp forwarding_test.cpp name_server_test.cpp
                      peek_test.cpp proxy_port_test.cpp
              LIBRARIES keel_forwarding keel_plugin_rig keel_test_client fmt::fmt nlohmann_json::nlohmann_json
              NEEDS keel keel_plugins)
