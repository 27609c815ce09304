add_custom_target(keel_sample_plugins)

# Builds <name>.so in KEEL_SAMPLE_DIRECTORY.
function(keel_add_test_plugin name source)
  set(target sample_${name})
  add_library(${target} MODULE ${source})
  target_compile_options(${target} PRIVATE -Wno-unused-parameter)
  target_link_libraries(${target} PRIVATE keel::sdk)
  set_target_properties(${target} PROPERTIES PREFIX "" UNITY_BUILD OFF OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/samples)
  add_dependencies(keel_sample_plugins ${target})
endfunction()

# Builds it from sample_plugin.c, with one C expression or statement run in its entry.
function(keel_add_sample name change)
  keel_add_test_plugin(${name} sample_plugin.c)
  target_compile_definitions(sample_${name} PRIVATE "CHANGE=${change}")
endfunction()

keel_add_sample(filter_sample "")
keel_add_sample(filter_lenient "plugin.name = \"my_plugin\"")
keel_add_sample(without_optional_entry "table.struct_size = offsetof(keel_filter, tags)")

keel_add_sample(no_entry "")
target_compile_definitions(sample_no_entry PRIVATE keel_plugin_entry=another_name)
keel_add_sample(undefined_symbol "defined_nowhere()")
keel_add_sample(null_descriptor "return NULL")
keel_add_sample(older_major "plugin.sdk_major = 0")
keel_add_sample(newer_major "plugin.sdk_major = 99")
keel_add_sample(newer_minor "plugin.sdk_minor = 99")
keel_add_sample(short_descriptor "plugin.struct_size = 16")
keel_add_sample(unknown_kind "plugin.kind = 77")
keel_add_sample(no_name "plugin.name = NULL")
keel_add_sample(bad_name "plugin.name = \"Sample\"")
keel_add_sample(other_abi "plugin.kind = KEEL_PLUGIN_STORAGE, plugin.cxx_abi = \"libother\"")
keel_add_sample(no_abi "plugin.kind = KEEL_PLUGIN_STORAGE")
keel_add_sample(no_table "plugin.table = NULL")
keel_add_sample(no_match "table.match = NULL")
keel_add_sample(no_allocate "plugin.kind = KEEL_PLUGIN_ALLOCATOR, table.match = NULL")
keel_add_sample(short_table "table.struct_size = offsetof(keel_filter, destroy)")
keel_add_sample(short_setting "plugin.setting_size = 8")
keel_add_sample(bad_default "settings[0].default_value = \"500\"")
keel_add_sample(reserved_setting "settings[0].name = \"library\"")

# For the tests that load a sample.
add_library(keel_samples INTERFACE)
target_compile_definitions(keel_samples INTERFACE
                           KEEL_SAMPLE_DIRECTORY="${PROJECT_BINARY_DIR}/tests/samples")
add_dependencies(keel_samples keel_sample_plugins)

keel_add_test(kernel_test
  SOURCES config_test.cpp plugin_test.cpp resource_limits_test.cpp watchdog_test.cpp
  LIBRARIES keel_kernel keel_plugin_rig keel_samples)
