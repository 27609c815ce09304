find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/messaging.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/messaging.grpc.pb.cc)
set(descriptors ${PROJECT_BINARY_DIR}/share/keel/messaging.desc)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/keel)
add_custom_command(
  OUTPUT ${generated} messaging.pb.h messaging.grpc.pb.h ${descriptors}
  COMMAND ${PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} --descriptor_set_out=${descriptors}
          messaging.proto
  DEPENDS messaging.proto)
add_custom_target(keel_generated DEPENDS ${generated})

# A process that loads this code twice aborts, so it goes into the plugin and nowhere else.
add_library(grpc_messages OBJECT ${generated})
target_include_directories(grpc_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(grpc_messages PUBLIC PkgConfig::grpc)
target_compile_options(grpc_messages PRIVATE -w)
add_dependencies(grpc_messages keel_generated)

keel_add_plugin(transport grpc
  SOURCES
    authentication.cpp
    calls/leases.cpp
    calls/lite.cpp
    calls/produce.cpp
    calls/receive.cpp
    calls/routes.cpp
    calls/settings.cpp
    calls/telemetry.cpp
    group_membership.cpp
    inbound.cpp
    outbound.cpp
    plugin.cpp
    rpc_status.cpp
    streamless_consumers.cpp
    net/tls_detecting_listener.cpp
    net/loop.cpp
    net/renewable_credentials.cpp
  LIBRARIES grpc_messages keel_forwarding keel_compression keel_security absl::hash absl::strings
            absl::synchronization Boost::headers fmt::fmt PkgConfig::crypto Threads::Threads)
# Each of these would spend most of its time in gRPC's headers.
set_target_properties(transport_grpc PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
target_include_directories(transport_grpc PRIVATE .)
