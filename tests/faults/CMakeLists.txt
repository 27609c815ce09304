# Kept out of the plugin folder, where no configuration can name it by accident.
add_library(early_ack MODULE early_ack.cpp)
target_link_libraries(early_ack PRIVATE keel::sdk ${CMAKE_DL_LIBS})
set_target_properties(early_ack PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib
                      BUILD_RPATH "$ORIGIN/../../lib/keel/plugins")
