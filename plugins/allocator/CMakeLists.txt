keel_add_plugin(allocator average SOURCES average/average_allocator.cpp)
