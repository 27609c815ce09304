# What the core and the built-in plugins share, and nobody else is promised.
add_library(keel_common STATIC java_properties.cpp)
target_include_directories(keel_common PUBLIC ..)
target_link_libraries(keel_common PUBLIC keel::sdk PRIVATE absl::strings)
