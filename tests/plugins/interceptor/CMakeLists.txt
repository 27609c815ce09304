keel_add_test(interceptor_test
  SOURCES interceptor_test.cpp
  LIBRARIES keel_plugin_rig keel_test_client fmt::fmt
  NEEDS keel keel_plugins)
target_include_directories(interceptor_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/conformance/include)
