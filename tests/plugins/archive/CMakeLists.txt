keel_add_test(archive_plugins_test
  SOURCES folder_test.cpp mock_server.cpp plan_test.cpp s3_mock_test.cpp s3_server_test.cpp
          s3_settings_test.cpp
  LIBRARIES keel_plugin_rig keel_test_client keel_test_s3 fmt::fmt Threads::Threads
  NEEDS keel keel_plugins keel_check)
