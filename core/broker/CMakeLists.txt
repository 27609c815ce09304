add_library(keel_broker STATIC
  log/commits.cpp
  log/ledger.cpp
  log/message_reader.cpp
  log/recovery.cpp
  log/snapshots.cpp
  log/staging.cpp
  log/state.cpp
  log/writer.cpp
  allocators.cpp
  assigner.cpp
  directory.cpp
  engine.cpp
  filters.cpp
  members.cpp
  names.cpp
  offset_keeper.cpp
  puller.cpp
  scan.cpp
  scheduler.cpp
  sender.cpp
  settings.cpp
  stamp.cpp
  tail_guard.cpp
  waiters.cpp)
target_include_directories(keel_broker PUBLIC ..)
target_link_libraries(keel_broker
  PUBLIC keel::sdk keel_routing
  PRIVATE keel_compression absl::btree fmt::fmt PkgConfig::deflate Threads::Threads)
