keel_add_plugin(allocator average SOURCES average/average_allocator.cpp)
keel_add_plugin(allocator circle SOURCES circle/circle_allocator.cpp)
keel_add_plugin(allocator consistent_hash
  SOURCES consistent_hash/consistent_hash_allocator.cpp
  LIBRARIES PkgConfig::crypto)
keel_add_plugin(allocator machine_room SOURCES machine_room/machine_room_allocator.cpp)
keel_add_plugin(allocator rendezvous SOURCES rendezvous/rendezvous_allocator.cpp)
keel_add_plugin(allocator sticky SOURCES sticky/sticky_allocator.cpp)
