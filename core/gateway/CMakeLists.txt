add_library(keel_gateway STATIC cluster.cpp gateway.cpp local_master.cpp placement.cpp producers.cpp
            receive_search.cpp renewals.cpp send_queue.cpp subscriptions.cpp)
target_include_directories(keel_gateway PUBLIC ..)
target_link_libraries(keel_gateway PUBLIC keel_common PRIVATE fmt::fmt)
