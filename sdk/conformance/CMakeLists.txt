# Object libraries, because nothing refers to a test and a linker would drop it from an archive.
function(keel_add_suite kind)
  set(target keel_${kind}_conformance)
  add_library(${target} OBJECT ${ARGN})
  add_library(keel::${kind}_conformance ALIAS ${target})
  target_include_directories(${target} PUBLIC include)
  target_link_libraries(${target} PUBLIC keel::sdk GTest::gtest Threads::Threads)
endfunction()

keel_add_suite(allocator allocator_contract.cpp)
keel_add_suite(authenticator authenticator_contract.cpp)
keel_add_suite(filter filter_contract.cpp)
keel_add_suite(interceptor interceptor_contract.cpp)
keel_add_suite(storage storage_contract.cpp storage_replication.cpp storage_workloads.cpp)
