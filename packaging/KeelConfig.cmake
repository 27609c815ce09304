# find_package(Keel) gives:
#
#   keel::sdk           the headers for plugins
#   keel::compression   keel::plain_body, of <keel/decompress.hpp>
#   keel::client        producers and consumers
#   keel::broker        keel::Broker
#   keel::testing       keel::testing::TestBroker
#   keel::keel          the program
#   keel_add_plugin(KIND NAME SOURCES FILE... [LIBRARIES TARGET...])
#   keel_add_broker(NAME PLUGINS PLUGIN...)

if(TARGET keel::sdk)
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/KeelBroker.cmake")

block()
  get_filename_component(here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(prefix "${here}/../../.." ABSOLUTE)

  add_library(keel::sdk INTERFACE IMPORTED)
  target_include_directories(keel::sdk INTERFACE "${prefix}/include")
  target_compile_features(keel::sdk INTERFACE cxx_std_20)

  # It is static, so that a plugin needs no library of Keel's wherever it is copied. The codecs are
  # those that Keel itself runs with, named so that their -dev packages are not needed.
  add_library(keel::compression STATIC IMPORTED)
  set_target_properties(keel::compression PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/libkeel_compression.a"
    INTERFACE_LINK_OPTIONS "-L${prefix}/lib/keel/libraries"
    INTERFACE_LINK_LIBRARIES "keel::sdk;-l:libdeflate.so.0;-l:liblz4.so.1;-l:libzstd.so.1")

  add_library(keel::client SHARED IMPORTED)
  add_library(keel::broker SHARED IMPORTED)
  set_property(TARGET keel::client PROPERTY IMPORTED_LOCATION "${prefix}/lib/libkeel_client.so")
  set_property(TARGET keel::broker PROPERTY IMPORTED_LOCATION "${prefix}/lib/libkeel.so")
  set_property(TARGET keel::client keel::broker PROPERTY INTERFACE_LINK_LIBRARIES keel::sdk)

  add_library(keel::testing INTERFACE IMPORTED)
  target_link_libraries(keel::testing INTERFACE keel::broker keel::client)

  add_executable(keel::keel IMPORTED)
  set_property(TARGET keel::keel PROPERTY IMPORTED_LOCATION "${prefix}/bin/keel")
endblock()

# Builds KIND_NAME.so, which exports only its entry.
function(keel_add_plugin kind name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
  set(kinds filter allocator interceptor authenticator storage archive transport replication)
  if(NOT kind IN_LIST kinds)
    list(JOIN kinds ", " kinds)
    message(FATAL_ERROR "keel_add_plugin: \"${kind}\" is no kind of plugin. Choose from: ${kinds}.")
  endif()
  set(target ${kind}_${name})
  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE keel::sdk ${arg_LIBRARIES})
  target_link_options(${target} PRIVATE LINKER:--no-undefined
                      "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  set_target_properties(${target} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
                        CXX_VISIBILITY_PRESET hidden)
  # Without a build type CMake does not optimize, and a plugin runs for each message.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  set_property(GLOBAL APPEND PROPERTY keel_own_plugins ${kind}.${name})
endfunction()
