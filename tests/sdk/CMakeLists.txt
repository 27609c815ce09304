add_library(keel_test_client STATIC ../support/remoting_client.cpp)
target_include_directories(keel_test_client PUBLIC ..)
target_link_libraries(keel_test_client PUBLIC keel_remoting_connection PRIVATE fmt::fmt)

keel_add_test(remoting_test SOURCES remoting_test.cpp remoting_json_test.cpp
              LIBRARIES keel_remoting rapidcheck)
