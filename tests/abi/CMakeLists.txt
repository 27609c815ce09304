foreach(kind filter allocator)
  keel_add_test_plugin(${kind}_v1 v1/${kind}.c)
  target_include_directories(sample_${kind}_v1 BEFORE PRIVATE v1)
endforeach()
