cmake_minimum_required(VERSION 3.25)
project(filter_my_plugin LANGUAGES C)

find_package(Keel REQUIRED HINTS "@KEEL_PREFIX@")
find_program(GO go REQUIRED)
get_target_property(headers keel::sdk INTERFACE_INCLUDE_DIRECTORIES)

# Go knows what has changed, so it is asked on every build.
set(library ${PROJECT_BINARY_DIR}/filter_my_plugin.so)
add_custom_target(filter_my_plugin ALL
  COMMAND ${CMAKE_COMMAND} -E env CGO_ENABLED=1 C_INCLUDE_PATH=${headers}
          ${GO} build -buildmode=c-shared -buildvcs=false -o ${library}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} BYPRODUCTS ${library} VERBATIM)

enable_testing()
add_test(NAME conformance COMMAND keel::keel plugin check ${library} --expression region=eu)
