add_library(keel_fuzz_targets STATIC codec_targets.cpp file_targets.cpp http_target.cpp
            log_targets.cpp node_targets.cpp s3_target.cpp ../plugins/archive/mock_server.cpp
            ${PROJECT_SOURCE_DIR}/plugins/authenticator/file/users_file.cpp)
target_include_directories(keel_fuzz_targets PRIVATE
  ${PROJECT_SOURCE_DIR}/plugins/authenticator
  ${PROJECT_SOURCE_DIR}/plugins/storage
  ${PROJECT_SOURCE_DIR}/plugins/transport/grpc
  ${PROJECT_SOURCE_DIR}/sdk/conformance/include)
target_link_libraries(keel_fuzz_targets PUBLIC keel_test_broker PRIVATE keel_compression
                      keel_migration keel_replication_common keel_storage_common keel_test_client
                      keel_test_s3 PkgConfig::deflate tomlplusplus::tomlplusplus)
target_compile_options(keel_fuzz_targets PRIVATE -O0)
add_dependencies(keel_fuzz_targets allocator_average archive_folder archive_s3 filter_sql92
                 filter_tag replication_standalone storage_commitlog storage_memory transport_http
                 transport_remoting)

keel_add_test(fuzz_test SOURCES replay_test.cpp LIBRARIES keel_fuzz_targets)

add_library(keel_fuzzer_entry OBJECT fuzzer.cpp)
target_link_libraries(keel_fuzzer_entry PUBLIC keel_fuzz_targets)
if(KEEL_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE keel_fuzzer_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzzer PROPERTIES ENABLE_EXPORTS ON)
endif()
