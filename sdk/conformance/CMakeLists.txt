# An object library, because nothing refers to a test and a linker would drop it from an archive.
add_library(keel_storage_conformance OBJECT
  storage_contract.cpp storage_replication.cpp storage_workloads.cpp)
add_library(keel::storage_conformance ALIAS keel_storage_conformance)
target_include_directories(keel_storage_conformance PUBLIC include)
target_link_libraries(keel_storage_conformance PUBLIC keel::sdk GTest::gtest Threads::Threads)

add_library(keel_allocator_conformance OBJECT allocator_contract.cpp)
add_library(keel::allocator_conformance ALIAS keel_allocator_conformance)
target_include_directories(keel_allocator_conformance PUBLIC include)
target_link_libraries(keel_allocator_conformance PUBLIC keel::sdk GTest::gtest)
