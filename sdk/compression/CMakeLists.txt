add_library(keel_compression STATIC decompress.cpp plain_body.cpp)
target_include_directories(keel_compression PUBLIC ..)
target_link_libraries(keel_compression PUBLIC keel::sdk
                      PRIVATE PkgConfig::deflate PkgConfig::lz4 PkgConfig::zstd)
add_library(keel::compression ALIAS keel_compression)
