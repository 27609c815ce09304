keel_add_test(gateway_test
              SOURCES audit_log_test.cpp cluster_test.cpp confirming_test.cpp renewals_test.cpp rights_test.cpp send_queue_test.cpp user_cache_test.cpp
              LIBRARIES keel_gateway keel_plugin_rig keel_services keel_test_broker NEEDS keel_plugins)
