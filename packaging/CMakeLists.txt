# What is installed, as the components "runtime" and "dev". Nothing in it names its own prefix.
include(CMakePackageConfigHelpers)

set(tree ${PROJECT_BINARY_DIR})
set(header_folders include client/include conformance/include testing/include)
list(TRANSFORM header_folders REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/sdk/\\1/keel")

# The build folder gets the same layout, so that a plugin can be built against it.
configure_file(${PROJECT_SOURCE_DIR}/conf/keel.toml ${tree}/etc/keel/keel.toml COPYONLY)
foreach(script KeelConfig KeelBroker BundlePlugins)
  configure_file(${script}.cmake ${tree}/lib/cmake/Keel/${script}.cmake COPYONLY)
endforeach()
set_property(TARGET keel_compression PROPERTY ARCHIVE_OUTPUT_DIRECTORY ${tree}/lib)
configure_file(${PROJECT_SOURCE_DIR}/cmake/plugin.map ${tree}/lib/cmake/Keel/plugin.map COPYONLY)
write_basic_package_version_file(${tree}/lib/cmake/Keel/KeelConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
file(MAKE_DIRECTORY ${tree}/include/keel ${tree}/share/keel ${tree}/share/man/man1)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/conf ${tree}/share/keel/conf SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/sdk/templates ${tree}/share/keel/templates SYMBOLIC)
foreach(folder ${header_folders})
  file(GLOB entries RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*)
  foreach(entry ${entries})
    file(CREATE_LINK ${folder}/${entry} ${tree}/include/keel/${entry} SYMBOLIC)
  endforeach()
endforeach()

function(keel_add_pkg_config name description libraries)
  configure_file(keel.pc.in ${tree}/lib/pkgconfig/${name}.pc @ONLY)
endfunction()
keel_add_pkg_config(keel-sdk "Headers for Keel plugins" "")
keel_add_pkg_config(keel-compression "Decompresses messages in a Keel plugin"
                    "-L\${prefix}/lib/keel/libraries -lkeel_compression -l:libdeflate.so.0 -l:liblz4.so.1 -l:libzstd.so.1")
keel_add_pkg_config(keel-client "A C++ client for Keel and RocketMQ" "-lkeel_client")
keel_add_pkg_config(keel-broker "Keel as a library" "-lkeel")
keel_add_pkg_config(keel-testing "A Keel broker for each test" "-lkeel -lkeel_client")

add_custom_command(OUTPUT ${tree}/share/man/man1/keel.1 DEPENDS keel
                   COMMAND keel manual > ${tree}/share/man/man1/keel.1)
add_custom_target(keel_installable ALL DEPENDS ${tree}/share/man/man1/keel.1)
add_dependencies(keel_installable keel keel_plugins keel_check keel_embedded keel_client_shared
                 keel_compression)

# The tarball brings its libraries along in lib/keel/libraries. Unlike RUNPATH, an RPATH also holds
# for the plugins that a program loads, and for the libraries of those. A custom broker is a copy of
# `keel` in some other folder, and gets the libraries beside it.
function(keel_look_for_libraries target)
  list(TRANSFORM ARGN PREPEND "$ORIGIN/")
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${ARGN}" INSTALL_RPATH_USE_LINK_PATH ON
                        BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endfunction()
keel_look_for_libraries(keel ../lib/keel/libraries keel-libraries)
keel_look_for_libraries(keel_check ../../lib/keel/libraries)
keel_look_for_libraries(keel_embedded keel/libraries)
keel_look_for_libraries(keel_client_shared keel/libraries)

get_property(plugins GLOBAL PROPERTY keel_plugin_targets)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
install(TARGETS keel DESTINATION bin)
install(TARGETS keel_check DESTINATION libexec/keel)
install(TARGETS ${plugins} DESTINATION lib/keel/plugins)
install(TARGETS keel_embedded keel_client_shared LIBRARY DESTINATION lib COMPONENT runtime
        NAMELINK_COMPONENT dev)
install(CODE "set(example \"${PROJECT_SOURCE_DIR}/conf/keel.toml\")")
install(CODE [[
  string(REGEX REPLACE "^/usr$" "" root "${CMAKE_INSTALL_PREFIX}")
  if(NOT EXISTS "$ENV{DESTDIR}${root}/etc/keel/keel.toml") # It is the operator's.
    file(INSTALL "${example}" DESTINATION "${root}/etc/keel")
  endif()]])
install(FILES ${tree}/share/man/man1/keel.1 DESTINATION share/man/man1)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/conf ${PROJECT_SOURCE_DIR}/sdk/templates monitoring
        DESTINATION share/keel)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/README.zh-CN.md
              ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md
        DESTINATION share/doc/keel)
install(FILES ${KEEL_CHART_JS_LICENSE} DESTINATION share/doc/keel RENAME Chart.js-copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/keel)
install(SCRIPT RelinkManual.cmake)

install(TARGETS keel_compression ARCHIVE DESTINATION lib COMPONENT dev)
# The drivers are whole in their headers, but each kind's suite is linked only into check-plugin.
install(DIRECTORY ${header_folders} DESTINATION include COMPONENT dev
        REGEX "/conformance/(filter|allocator|interceptor|authenticator|storage|archive|transport|replication)\\.hpp$" EXCLUDE)
install(DIRECTORY ${tree}/lib/cmake ${tree}/lib/pkgconfig DESTINATION lib COMPONENT dev)
