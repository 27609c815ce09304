set(templates ${PROJECT_SOURCE_DIR}/sdk/templates)

# Built here as well as from an installation, so that they meet the warnings, sanitizers and lint.
foreach(source filter-c/filter.c filter-cpp/filter.cpp allocator-c/allocator.c
        allocator-cpp/allocator.cpp storage-cpp/storage.cpp)
  get_filename_component(template ${source} DIRECTORY)
  keel_add_test_plugin(${template} ${templates}/${source})
  if(EXISTS ${templates}/${template}/test.cpp)
    list(APPEND template_tests ${templates}/${template}/test.cpp)
    set_source_files_properties(${templates}/${template}/test.cpp PROPERTIES COMPILE_DEFINITIONS
                                PLUGIN_LIBRARY="$<TARGET_FILE:sample_${template}>")
  endif()
endforeach()

keel_add_test_plugin(filter_broken broken_filter.cpp)
keel_add_test_plugin(allocator_broken broken_allocator.cpp)

keel_add_test(authoring_test
  SOURCES check_test.cpp crash_test.cpp embedding_test.cpp frozen_test.cpp reload_test.cpp
          scaffold_test.cpp test_broker_test.cpp ${template_tests}
  LIBRARIES keel::testing keel_samples fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins keel_check)
