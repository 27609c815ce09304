add_subdirectory(bench)

add_executable(keel
  commands/archive.cpp
  commands/bench.cpp
  commands/clock.cpp
  commands/cluster.cpp
  commands/cluster_drain.cpp
  commands/completion.cpp
  commands/config.cpp
  commands/consume.cpp
  commands/dlq.cpp
  commands/doctor.cpp
  commands/fault.cpp
  commands/group.cpp
  commands/import.cpp
  commands/keel.cpp
  commands/manual.cpp
  commands/message.cpp
  commands/pending.cpp
  commands/plugin.cpp
  commands/plugin_new.cpp
  commands/reload_probe.cpp
  commands/reset.cpp
  commands/send.cpp
  commands/serve.cpp
  commands/serve_signals.cpp
  commands/store.cpp
  commands/topic.cpp
  commands/user.cpp
  framework/child_process.cpp
  framework/command_line.cpp
  framework/config_options.cpp
  framework/grammar.cpp
  framework/input_lines.cpp
  framework/remote.cpp
  framework/tables.cpp
  framework/terminal.cpp
  main.cpp)
target_compile_definitions(keel PRIVATE KEEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(keel PRIVATE keel_admin keel_bench keel_migration keel_node absl::strings absl::time
                      CLI11::CLI11 Threads::Threads)

set_source_files_properties(framework/command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(keel PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
