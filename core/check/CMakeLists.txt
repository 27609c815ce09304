# A program of its own, so that `keel` carries no test framework.
add_executable(keel_check costs.cpp main.cpp storage_rig.cpp plugin_under_test.cpp supervisor.cpp suite_runner.cpp)
target_link_libraries(keel_check PRIVATE keel_kernel keel::allocator_conformance
                      keel::filter_conformance keel::storage_conformance absl::strings)
set_target_properties(keel_check PROPERTIES OUTPUT_NAME check-plugin
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/keel)
