add_library(keel_access STATIC audit_log.cpp rights.cpp rules.cpp user_cache.cpp users.cpp)
target_include_directories(keel_access PUBLIC ..)
target_link_libraries(keel_access PUBLIC keel_common PRIVATE keel_security Boost::headers fmt::fmt)
