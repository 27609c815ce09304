add_library(keel_access STATIC networks.cpp users.cpp)
target_include_directories(keel_access PUBLIC ..)
target_link_libraries(keel_access PUBLIC keel::sdk PRIVATE keel_security Boost::headers fmt::fmt)
