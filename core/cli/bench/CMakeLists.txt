add_library(keel_bench STATIC bench.cpp drain.cpp latency.cpp loop.cpp pop.cpp send.cpp target.cpp)
target_link_libraries(keel_bench PRIVATE keel_channel keel_kernel Threads::Threads)
