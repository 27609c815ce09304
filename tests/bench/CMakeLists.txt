keel_add_test(bench_test SOURCES bench_test.cpp histogram_test.cpp
              LIBRARIES keel_test_client NEEDS keel keel_plugins)
target_include_directories(bench_test PRIVATE ${PROJECT_SOURCE_DIR}/core)

add_executable(empty_grpc EXCLUDE_FROM_ALL empty_grpc.cpp)
target_link_libraries(empty_grpc PRIVATE grpc_messages absl::synchronization)
add_executable(minimal_server EXCLUDE_FROM_ALL minimal_server.cpp)
target_link_libraries(minimal_server PRIVATE keel::sdk fmt::fmt PkgConfig::deflate)
set_target_properties(empty_grpc minimal_server
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# The benchmark compiles this itself, for whichever build it measures. This checks that it can.
keel_add_test_plugin(bench_slow_filter slow_filter.c)
target_include_directories(sample_bench_slow_filter BEFORE PRIVATE ../abi/v1)
