add_library(keel_forwarding STATIC common/forwarding/remote_master.cpp common/forwarding/replies.cpp)
target_include_directories(keel_forwarding PUBLIC .)
target_link_libraries(keel_forwarding PUBLIC keel_channel PRIVATE fmt::fmt)

add_subdirectory(grpc)
add_subdirectory(http)

keel_add_plugin(transport remoting
  SOURCES
    remoting/handlers/accounts.cpp
    remoting/handlers/ack.cpp
    remoting/handlers/archive.cpp
    remoting/handlers/assignment.cpp
    remoting/handlers/backlogs.cpp
    remoting/handlers/brokers.cpp
    remoting/handlers/certificates.cpp
    remoting/handlers/clients.cpp
    remoting/handlers/clustering.cpp
    remoting/handlers/deferred.cpp
    remoting/handlers/explain.cpp
    remoting/handlers/find.cpp
    remoting/handlers/group_json.cpp
    remoting/handlers/groups.cpp
    remoting/handlers/lite.cpp
    remoting/handlers/locks.cpp
    remoting/handlers/membership.cpp
    remoting/handlers/name_server.cpp
    remoting/handlers/name_settings.cpp
    remoting/handlers/node.cpp
    remoting/handlers/offsets.cpp
    remoting/handlers/pop.cpp
    remoting/handlers/progress.cpp
    remoting/handlers/pull.cpp
    remoting/handlers/send.cpp
    remoting/handlers/stats.cpp
    remoting/handlers/summaries.cpp
    remoting/handlers/testing.cpp
    remoting/handlers/topics.cpp
    remoting/net/connection.cpp
    remoting/net/held_requests.cpp
    remoting/net/ip.cpp
    remoting/net/listener.cpp
    remoting/net/worker.cpp
    remoting/proxy/forwarding.cpp
    remoting/proxy/handlers.cpp
    remoting/proxy/session.cpp
    remoting/proxy/upstream.cpp
    remoting/uplink/account_copier.cpp
    remoting/uplink/master_links.cpp
    remoting/uplink/node_client.cpp
    remoting/uplink/registrar.cpp
    remoting/uplink/route_refresher.cpp
    remoting/account_json.cpp
    remoting/ack_batch.cpp
    remoting/advertised.cpp
    remoting/client_link.cpp
    remoting/dispatcher.cpp
    remoting/peer.cpp
    remoting/plugin.cpp
    remoting/relays.cpp
    remoting/registration.cpp
    remoting/request_timers.cpp
    remoting/send_batch.cpp
  LIBRARIES keel_channel keel_compression keel_forwarding keel_security absl::strings Boost::headers fmt::fmt
            PkgConfig::deflate Threads::Threads)
target_include_directories(transport_remoting PRIVATE remoting)
