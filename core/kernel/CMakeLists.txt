add_library(keel_kernel STATIC
  bundled_plugins.cpp
  config.cpp
  crash_handler.cpp
  log.cpp
  outside_secret.cpp
  plugin.cpp
  plugin_host.cpp
  plugin_id.cpp
  plugin_path.cpp
  resource_limits.cpp
  setting_value.cpp
  settings.cpp
  shared_library.cpp
  text.cpp
  units.cpp
  watchdog.cpp)
target_include_directories(keel_kernel PUBLIC ..)
target_compile_definitions(keel_kernel PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(keel_kernel
  PUBLIC keel::sdk fmt::fmt
  PRIVATE keel_common Boost::headers nlohmann_json::nlohmann_json spdlog::spdlog
          tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
