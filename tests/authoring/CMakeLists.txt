set(templates ${PROJECT_SOURCE_DIR}/sdk/templates)

# Built here as well as from an installation, so that they meet the warnings, sanitizers and lint.
foreach(source filter-c/filter.c filter-cpp/filter.cpp allocator-c/allocator.c
        allocator-cpp/allocator.cpp storage-cpp/storage.cpp interceptor-cpp/interceptor.cpp
        authenticator-cpp/authenticator.cpp transport-cpp/transport.cpp broker-cpp/filter.cpp
        archive-cpp/archive.cpp)
  get_filename_component(template ${source} DIRECTORY)
  keel_add_test_plugin(${template} ${templates}/${source})
  if(EXISTS ${templates}/${template}/test.cpp)
    list(APPEND template_tests ${templates}/${template}/test.cpp)
    set_source_files_properties(${templates}/${template}/test.cpp PROPERTIES COMPILE_DEFINITIONS
                                PLUGIN_LIBRARY="$<TARGET_FILE:sample_${template}>")
  endif()
endforeach()
target_link_libraries(sample_transport-cpp PRIVATE keel::compression)

foreach(kind allocator archive authenticator filter interceptor replication storage transport)
  keel_add_test_plugin(${kind}_broken broken_${kind}.cpp)
endforeach()
keel_add_test_plugin(allocator_broken_sticky broken_allocator.cpp)
target_compile_definitions(sample_allocator_broken_sticky PRIVATE WANTS_PREVIOUS_OWNERS=true)
keel_add_test_plugin(interceptor_broken_bounded broken_interceptor.cpp)
target_compile_definitions(sample_interceptor_broken_bounded PRIVATE BOUNDED_COST=1)

keel_add_test(authoring_test
  SOURCES check_test.cpp crash_test.cpp drivers_test.cpp embedding_test.cpp frozen_test.cpp
          reload_test.cpp scaffold_test.cpp test_broker_test.cpp ${template_tests}
  LIBRARIES keel::testing keel_samples fmt::fmt nlohmann_json::nlohmann_json
  NEEDS keel keel_plugins keel_check)
target_include_directories(authoring_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/conformance/include)
