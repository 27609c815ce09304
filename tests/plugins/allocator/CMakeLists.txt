keel_add_test(allocator_test
  SOURCES allocator_test.cpp
  LIBRARIES keel::allocator_conformance keel_plugin_rig
  NEEDS allocator_average allocator_circle allocator_consistent_hash allocator_machine_room
        allocator_rendezvous allocator_sticky)
