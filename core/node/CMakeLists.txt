add_library(keel_node STATIC node.cpp plan.cpp)
target_compile_definitions(keel_node PRIVATE KEEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(keel_node PUBLIC keel_kernel PRIVATE keel_broker keel_routing)
