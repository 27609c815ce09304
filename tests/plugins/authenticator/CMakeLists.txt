keel_add_test(authenticator_test
  SOURCES file_test.cpp
  LIBRARIES keel_plugin_rig keel_test_client fmt::fmt
  NEEDS keel keel_plugins)
target_include_directories(authenticator_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/conformance/include)
