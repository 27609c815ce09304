cmake_minimum_required(VERSION 3.25)
project(filter_my_plugin LANGUAGES NONE)

find_package(Keel REQUIRED HINTS "@KEEL_PREFIX@")
find_program(CARGO cargo REQUIRED)

# Cargo knows what has changed, so it is asked on every build.
set(library ${PROJECT_BINARY_DIR}/filter_my_plugin.so)
add_custom_target(filter_my_plugin ALL
  COMMAND ${CARGO} build --release --target-dir ${PROJECT_BINARY_DIR}/cargo
  COMMAND ${CMAKE_COMMAND} -E copy_if_different
          ${PROJECT_BINARY_DIR}/cargo/release/libplugin.so ${library}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} BYPRODUCTS ${library} VERBATIM)

enable_testing()
add_test(NAME conformance COMMAND keel::keel plugin check ${library} --expression urgent)
