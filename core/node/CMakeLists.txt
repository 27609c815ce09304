add_library(keel_node STATIC node.cpp plan.cpp)
target_compile_definitions(keel_node PRIVATE KEEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(keel_node PUBLIC keel_kernel PRIVATE keel_broker keel_routing)
# In a batch, GCC takes a source for a header, and warns of its file-local types.
set_target_properties(keel_node PROPERTIES UNITY_BUILD OFF)
