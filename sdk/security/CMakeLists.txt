add_library(keel_security STATIC certificate.cpp signing.cpp tls.cpp tls_failure.cpp tls_settings.cpp)
target_link_libraries(keel_security PUBLIC keel_common PRIVATE fmt::fmt PkgConfig::ssl)
