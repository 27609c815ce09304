add_library(keel_node STATIC
  archive_backup.cpp
  archive_history.cpp
  assembly.cpp
  authenticator.cpp
  authenticators.cpp
  backed_up_objects.cpp
  certificate_uses.cpp
  certificates.cpp
  changes.cpp
  closed_store.cpp
  crash_record.cpp
  node.cpp
  plan.cpp
  restore_range.cpp
  storages.cpp)
target_compile_definitions(keel_node PRIVATE KEEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(keel_node PUBLIC keel_access keel_kernel
                      PRIVATE keel_broker keel_common keel_gateway keel_routing keel_security keel_services)
# In a batch, GCC takes a source for a header, and warns of its file-local types.
set_source_files_properties(node.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

keel_add_public_library(keel_embedded NAME keel SOURCES broker.cpp LIBRARIES keel_broker keel_node)
set_target_properties(keel_embedded PROPERTIES UNITY_BUILD OFF)
add_library(keel::broker ALIAS keel_embedded)
