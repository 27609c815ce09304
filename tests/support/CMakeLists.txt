add_library(keel_test_support STATIC broker_process.cpp files.cpp keel_process.cpp temp_dir.cpp)
target_include_directories(keel_test_support PUBLIC ..)
target_compile_definitions(keel_test_support PUBLIC
  KEEL_EXECUTABLE="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/keel"
  KEEL_PLUGIN_DIRECTORY="${KEEL_PLUGIN_DIRECTORY}"
  KEEL_SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
target_link_libraries(keel_test_support PUBLIC keel::sdk GTest::gtest ${CMAKE_DL_LIBS})

add_library(keel_plugin_rig STATIC plugin_rig.cpp)
target_link_libraries(keel_plugin_rig PUBLIC keel_test_support PRIVATE keel_kernel)
# In a batch, GCC takes a source for a header, and warns of its file-local types.
set_target_properties(keel_plugin_rig PROPERTIES UNITY_BUILD OFF)

set(KEEL_WEED ${PROJECT_SOURCE_DIR}/build/seaweedfs/bin/weed CACHE FILEPATH
    "SeaweedFS, the tests' S3 server. ./dev test installs it.")
add_library(keel_test_s3 STATIC s3_server.cpp)
target_compile_definitions(keel_test_s3 PRIVATE KEEL_WEED="${KEEL_WEED}")
target_link_libraries(keel_test_s3 PUBLIC keel_test_support
                      PRIVATE fmt::fmt PkgConfig::curl PkgConfig::pugixml)
