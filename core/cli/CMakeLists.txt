add_executable(keel
  bench.cpp
  bench_drain.cpp
  bench_loop.cpp
  bench_send.cpp
  bench_target.cpp
  command_line.cpp
  config.cpp
  main.cpp
  plugin.cpp
  serve.cpp)
target_compile_definitions(keel PRIVATE KEEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(keel PRIVATE keel_node keel_remoting_connection CLI11::CLI11 Threads::Threads)

# It runs once, and takes twice as long to compile when optimized.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

configure_file(${PROJECT_SOURCE_DIR}/conf/keel.toml ${PROJECT_BINARY_DIR}/etc/keel/keel.toml COPYONLY)
