# The console's files are compiled in, as raw string literals.
set(assets "")
foreach(name index.html console.css charts.js main.js pages.js widgets.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS console/${name})
  file(READ console/${name} text)
  string(APPEND assets "{\"/${name}\", R\"asset(${text})asset\"},\n")
endforeach()
file(CONFIGURE OUTPUT assets.inc CONTENT "@assets@" @ONLY)

keel_add_plugin(transport http
  SOURCES api.cpp cluster_metrics.cpp exposition.cpp metrics.cpp plugin.cpp router.cpp server.cpp stream.cpp
          traffic_metrics.cpp
  LIBRARIES keel_admin keel_security absl::strings Boost::headers fmt::fmt PkgConfig::prometheus
            Threads::Threads)
target_include_directories(transport_http SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
