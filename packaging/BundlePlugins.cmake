# The build step of keel_add_broker. It copies PROGRAM to OUTPUT, and adds a section for each library
# that the file LISTING names.
cmake_minimum_required(VERSION 3.25)

# After a failure, the placeholder must not pass for the broker.
file(REMOVE "${OUTPUT}")

file(STRINGS "${LISTING}" libraries ENCODING UTF-8)
set(sections "")
set(index 0)
foreach(library IN LISTS libraries)
  execute_process(COMMAND "${OBJDUMP}" --private-headers --dynamic-syms "${library}"
                  OUTPUT_VARIABLE description COMMAND_ERROR_IS_FATAL ANY)
  if(NOT description MATCHES " keel_plugin_entry\n")
    message(FATAL_ERROR "${library} is not a Keel plugin: it does not export keel_plugin_entry. "
                        "Define that function as <keel/plugin.h> declares it.")
  endif()
  if(description MATCHES "NEEDED +(libkeel[^\n]*)")
    message(FATAL_ERROR "${library} needs ${CMAKE_MATCH_1}, so the broker would not run without an "
                        "installation of Keel. Link the plugin to keel::sdk and keel::compression "
                        "only, or leave it out and name its library in the configuration file.")
  endif()
  math(EXPR index "${index} + 1")
  list(APPEND sections --add-section ".keel.plugin.${index}=${library}")
endforeach()

execute_process(COMMAND "${OBJCOPY}" ${sections} "${PROGRAM}" "${OUTPUT}"
                COMMAND_ERROR_IS_FATAL ANY)

# The tarball's program needs the libraries that came with it.
cmake_path(GET PROGRAM PARENT_PATH programs)
cmake_path(GET OUTPUT PARENT_PATH destination)
if(EXISTS "${programs}/../lib/keel/libraries")
  file(COPY "${programs}/../lib/keel/libraries/" DESTINATION "${destination}/keel-libraries")
endif()
