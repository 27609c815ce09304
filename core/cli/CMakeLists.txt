add_subdirectory(bench)

add_executable(keel
  bench.cpp
  child.cpp
  cluster.cpp
  command_line.cpp
  commands.cpp
  completion.cpp
  config.cpp
  consume.cpp
  dlq.cpp
  doctor.cpp
  grammar.cpp
  group.cpp
  lines.cpp
  main.cpp
  manual.cpp
  message.cpp
  migrate.cpp
  plugin.cpp
  rehearsal.cpp
  remote.cpp
  scaffold.cpp
  send.cpp
  serve.cpp
  store.cpp
  tables.cpp
  terminal.cpp
  testing.cpp
  topic.cpp)
target_compile_definitions(keel PRIVATE KEEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(keel PRIVATE keel_admin keel_bench keel_migration keel_node absl::strings absl::time
                      CLI11::CLI11 Threads::Threads)

set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(keel PROPERTIES UNITY_BUILD_BATCH_SIZE 0)


