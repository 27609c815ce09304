add_library(keel_test_client STATIC ../support/raw_connection.cpp ../support/remoting_client.cpp)
target_include_directories(keel_test_client PUBLIC ..)
target_link_libraries(keel_test_client PUBLIC keel_remoting PRIVATE fmt::fmt)

keel_add_test(remoting_test SOURCES address_test.cpp description_test.cpp property_scan_test.cpp
              remoting_test.cpp remoting_json_test.cpp LIBRARIES keel_remoting rapidcheck)

# It also runs against Apache's broker: tests/interop/run --suite cpp.
keel_add_test(client_test
  SOURCES client/channel_test.cpp client/consumers_test.cpp client/outage_test.cpp
          client/producer_test.cpp client/push_test.cpp client/threads_test.cpp
  LIBRARIES keel_admin fmt::fmt
  NEEDS keel keel_plugins)
