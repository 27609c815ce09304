find_file(KEEL_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_DEFAULT_PATH
          DOC "The UMD build of Chart.js 3, which the console serves")
find_file(KEEL_CHART_JS_LICENSE copyright PATHS /usr/share/doc/libjs-chart.js NO_DEFAULT_PATH
          DOC "Its licence, which is installed with Keel")
if(NOT KEEL_CHART_JS OR NOT KEEL_CHART_JS_LICENSE)
  message(FATAL_ERROR "The console needs Chart.js 3. Install Debian's package libjs-chart.js, or "
                      "set KEEL_CHART_JS to its chart.min.js and KEEL_CHART_JS_LICENSE to its licence.")
endif()

# The console's files are compiled in, as raw string literals.
set(console ${CMAKE_CURRENT_SOURCE_DIR}/console)
file(GLOB_RECURSE assets RELATIVE ${console} CONFIGURE_DEPENDS
     console/*.html console/*.css console/*.js console/*.svg)
list(TRANSFORM assets PREPEND ${console}/ OUTPUT_VARIABLE asset_paths)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/assets.inc)
add_custom_command(OUTPUT ${embedded} VERBATIM
  DEPENDS EmbedAssets.cmake ${asset_paths} ${KEEL_CHART_JS}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -DFOLDER=${console} "-DFILES=${assets}"
          -DCHART_JS=${KEEL_CHART_JS} -P ${CMAKE_CURRENT_SOURCE_DIR}/EmbedAssets.cmake)
add_custom_target(console_assets DEPENDS ${embedded})
add_dependencies(keel_generated console_assets)

keel_add_plugin(transport http
  SOURCES api/api.cpp api/arguments.cpp api/cluster.cpp api/dead_letters.cpp api/groups.cpp
          api/message_lists.cpp api/messages.cpp api/openapi.cpp api/operation.cpp api/pending.cpp
          api/session.cpp api/table.cpp api/topics.cpp api/users.cpp
          metrics/cluster_metrics.cpp metrics/exposition.cpp metrics/metrics.cpp
          metrics/traffic_metrics.cpp
          assets.cpp plugin.cpp refusal.cpp router.cpp server.cpp stream.cpp
  LIBRARIES keel_admin keel_security absl::strings Boost::headers fmt::fmt PkgConfig::prometheus
            Threads::Threads)
add_dependencies(transport_http console_assets)
target_include_directories(transport_http SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# A change to the console then compiles only assets.cpp.
set_source_files_properties(assets.cpp server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(assets.cpp PROPERTIES OBJECT_DEPENDS ${embedded})
