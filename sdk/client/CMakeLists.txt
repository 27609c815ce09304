# The Remoting client alone, for plugins. It is apart from the codec, so that code which must open no
# socket cannot.
add_library(keel_channel STATIC channel.cpp socket.cpp)
target_include_directories(keel_channel PUBLIC include)
target_link_libraries(keel_channel
  PUBLIC keel_remoting keel_security
  PRIVATE Boost::headers fmt::fmt PkgConfig::ssl Threads::Threads)
# Asio's headers cost more than the rest together, so they are not read again for each change.
set_target_properties(keel_channel PROPERTIES UNITY_BUILD OFF)

add_library(keel_client STATIC
  push/prefetcher.cpp
  push/queue_ownership.cpp
  push/membership.cpp
  push/offset_store.cpp
  push/push_consumer.cpp
  push/listener_pool.cpp
  producer.cpp
  pull_consumer.cpp
  queue_reader.cpp
  records.cpp
  routes.cpp
  sender.cpp
  session.cpp
  simple_consumer.cpp
  transaction_checker.cpp
  validation.cpp)

target_include_directories(keel_client PUBLIC include)
target_link_libraries(keel_client
  PUBLIC keel::sdk
  PRIVATE keel_channel keel_compression absl::strings fmt::fmt PkgConfig::deflate Threads::Threads)
set_target_properties(keel_client PROPERTIES UNITY_BUILD_BATCH_SIZE 17)

# Keel's own programs link the archive, and other people's this.
keel_add_public_library(keel_client_shared NAME keel_client SOURCES $<TARGET_OBJECTS:keel_client>
                        LIBRARIES keel_client)
target_include_directories(keel_client_shared PUBLIC include)
add_library(keel::client ALIAS keel_client_shared)

if(KEEL_BUILD_TESTS)
  add_subdirectory(examples)
endif()
