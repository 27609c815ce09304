keel_add_test_plugin(filter_context context_filter.cpp)
foreach(name quick slow)
  keel_add_test_plugin(interceptor_${name} stamp_interceptor.cpp)
  target_compile_definitions(sample_interceptor_${name} PRIVATE NAME="${name}")
endforeach()

keel_add_test(extending_test
  SOURCES aimed_faults_test.cpp allocation_test.cpp authenticators_test.cpp filter_context_test.cpp
          interceptors_test.cpp
  LIBRARIES keel::testing keel_samples keel_test_client fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins)
