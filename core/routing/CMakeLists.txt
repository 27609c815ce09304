add_library(keel_routing STATIC name_settings.cpp own_listing.cpp promotions.cpp registry.cpp
            request_gate.cpp route_cache.cpp route_table.cpp)
target_include_directories(keel_routing PUBLIC ..)
target_link_libraries(keel_routing PUBLIC keel::sdk PRIVATE fmt::fmt)
