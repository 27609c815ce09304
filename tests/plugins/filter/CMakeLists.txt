keel_add_test(filter_test
  SOURCES filter_test.cpp sql92_reference_test.cpp
  LIBRARIES keel_plugin_rig
  NEEDS filter_regex filter_sql92 filter_tag)
target_include_directories(filter_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/conformance/include)
