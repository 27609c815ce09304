# keel_add_broker(NAME PLUGINS PLUGIN...) makes the executable target NAME: a copy of `keel` that
# holds each plugin in an ELF section. A PLUGIN is one of:
#
#   KIND.NAME   a plugin of an earlier keel_add_plugin, or else one that is installed with Keel
#   NAME        the name in an earlier keel_add_plugin, or any earlier target that builds a plugin
#   FILE.so     a plugin that is built already

# Sets `result` to the plugin's target, or to the absolute path of its library.
function(_keel_find_plugin broker plugin result)
  get_target_property(program keel::keel IMPORTED_LOCATION)
  get_filename_component(folder "${program}/../../lib/keel/plugins" ABSOLUTE)
  file(GLOB installed RELATIVE "${folder}" "${folder}/*.so")
  list(TRANSFORM installed REPLACE "^([a-z]+)_(.+)\\.so$" "\\1.\\2")
  get_property(own GLOBAL PROPERTY keel_own_plugins)
  string(REPLACE "." "_" stem "${plugin}")
  get_filename_component(file "${plugin}" ABSOLUTE)

  set(namesakes "")
  foreach(title IN LISTS own)
    if(title MATCHES "\\.(.+)$" AND CMAKE_MATCH_1 STREQUAL plugin)
      list(APPEND namesakes ${title})
    endif()
  endforeach()
  list(LENGTH namesakes namesake_count)

  if(plugin IN_LIST own)
    set(found ${stem})
  elseif(plugin IN_LIST installed)
    set(found "${folder}/${stem}.so")
  elseif(namesake_count EQUAL 1)
    string(REPLACE "." "_" found ${namesakes})
  elseif(namesake_count GREATER 1)
    list(JOIN namesakes " or " namesakes)
    message(FATAL_ERROR "keel_add_broker(${broker}): several plugins are called \"${plugin}\". "
                        "Write ${namesakes}.")
  elseif(TARGET "${plugin}")
    get_target_property(type ${plugin} TYPE)
    if(NOT type MATCHES "^(MODULE|SHARED)_LIBRARY$")
      message(FATAL_ERROR "keel_add_broker(${broker}): the target ${plugin} is not a shared "
                          "library. Build it with keel_add_plugin.")
    endif()
    set(found ${plugin})
  elseif(plugin MATCHES "\\.so$")
    if(NOT EXISTS "${file}")
      message(FATAL_ERROR "keel_add_broker(${broker}): there is no file ${file}. Build it first.")
    endif()
    set(found "${file}")
  else()
    list(APPEND own ${installed})
    list(JOIN own ", " choices)
    message(FATAL_ERROR "keel_add_broker(${broker}): there is no plugin \"${plugin}\". Call "
                        "keel_add_plugin for it first, or choose from: ${choices}.")
  endif()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

function(keel_add_broker name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" PLUGINS)
  if(NOT arg_PLUGINS OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "keel_add_broker(${name}): write keel_add_broker(NAME PLUGINS PLUGIN...).")
  endif()
  if(CMAKE_CXX_COMPILER_LOADED)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}_placeholder.cpp")
  elseif(CMAKE_C_COMPILER_LOADED)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}_placeholder.c")
  else()
    message(FATAL_ERROR "keel_add_broker(${name}): add C or CXX to the project's LANGUAGES.")
  endif()
  if(NOT CMAKE_OBJCOPY OR NOT CMAKE_OBJDUMP)
    message(FATAL_ERROR "keel_add_broker(${name}) needs objcopy and objdump. Install binutils.")
  endif()

  # CMake installs and runs only what it has linked, so it links a placeholder, which is replaced.
  file(CONFIGURE OUTPUT "${source}" CONTENT "int main(void) { return 1; }\n")
  add_executable(${name} "${source}")

  set(libraries "")
  foreach(plugin IN LISTS arg_PLUGINS)
    _keel_find_plugin(${name} "${plugin}" found)
    if(TARGET "${found}")
      add_dependencies(${name} ${found})
      set(found "$<TARGET_FILE:${found}>")
    endif()
    list(APPEND libraries "${found}")
  endforeach()
  list(REMOVE_DUPLICATES libraries)

  get_target_property(program keel::keel IMPORTED_LOCATION)
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/BundlePlugins.cmake")
  # The list is in a file so that removing a plugin from it builds the executable again too.
  set(listing "${CMAKE_CURRENT_BINARY_DIR}/${name}_plugins$<CONFIG>.txt")
  list(JOIN libraries "\n" lines)
  file(GENERATE OUTPUT "${listing}" CONTENT "${lines}\n")
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON INSTALL_RPATH ""
                        LINK_DEPENDS "${program};${script};${listing};${libraries}")
  add_custom_command(TARGET ${name} POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DPROGRAM=${program}" "-DLISTING=${listing}"
            "-DOUTPUT=$<TARGET_FILE:${name}>" "-DOBJCOPY=${CMAKE_OBJCOPY}"
            "-DOBJDUMP=${CMAKE_OBJDUMP}" -P "${script}")
endfunction()
