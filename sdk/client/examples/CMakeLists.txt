foreach(name produce push_consume pull_consume simple_consume transact)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE keel::client)
  target_compile_options(example_${name} PRIVATE -O0)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()
