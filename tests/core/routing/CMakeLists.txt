keel_add_test(routing_test SOURCES outside_routes_test.cpp own_listing_test.cpp route_table_test.cpp
              LIBRARIES keel_routing keel_plugin_rig)
