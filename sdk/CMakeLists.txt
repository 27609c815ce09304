add_library(keel_sdk INTERFACE)
add_library(keel::sdk ALIAS keel_sdk)
target_include_directories(keel_sdk INTERFACE include)
target_compile_features(keel_sdk INTERFACE cxx_std_20)

add_subdirectory(remoting)
if(KEEL_BUILD_TESTS)
  add_subdirectory(conformance)
endif()
