# The checks that run a plugin inside a real node or broker.
add_library(keel_node_checks OBJECT embedded_broker.cpp own_ports.cpp plans.cpp replica_group.cpp
            replication_contract.cpp send_cost.cpp transport_contract.cpp watched_replication.cpp)
target_include_directories(keel_node_checks PRIVATE ${PROJECT_SOURCE_DIR}/sdk/conformance/include)
target_link_libraries(keel_node_checks PUBLIC keel_broker keel_node keel_services GTest::gtest
                      absl::strings)

# A program of its own, so that `keel` carries no test framework.
add_executable(keel_check costs.cpp main.cpp storage_rig.cpp plugin_under_test.cpp supervisor.cpp suite_runner.cpp)
target_link_libraries(keel_check PRIVATE keel_kernel keel_node_checks keel::allocator_conformance
                      keel::archive_conformance keel::authenticator_conformance
                      keel::filter_conformance
                      keel::interceptor_conformance keel::storage_conformance absl::strings)
set_target_properties(keel_check PROPERTIES OUTPUT_NAME check-plugin
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/keel)
