keel_add_test(reliability_test
  SOURCES
    cut_file_test.cpp
    damage_test.cpp
    delivery_model_test.cpp
    disk_image.cpp
    format_test.cpp
    full_disk_test.cpp
    limits_test.cpp
    log_cut_test.cpp
    model_test.cpp
    overload_test.cpp
    power_cut_changes_test.cpp
    power_cut_test.cpp
    rich_store.cpp
    simulated_disk.cpp
    soak_test.cpp
  LIBRARIES keel_services keel_test_broker keel_test_client PkgConfig::deflate
  NEEDS keel keel_plugins)
target_include_directories(reliability_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/conformance/include)
# So that plugins find the simulated disk's calls before the C library's.
set_target_properties(reliability_test PROPERTIES ENABLE_EXPORTS ON UNITY_BUILD_BATCH_SIZE 0)
