add_library(keel_broker STATIC
  admin/deleter.cpp
  admin/inspector.cpp
  admin/test_controller.cpp
  consume/filters.cpp
  consume/finder.cpp
  consume/offset_keeper.cpp
  consume/pop_round.cpp
  consume/popper.cpp
  consume/puller.cpp
  consume/queue_locks.cpp
  consume/resetter.cpp
  consume/scan.cpp
  consume/start_rule.cpp
  consume/tail_guard.cpp
  deferred/parking.cpp
  deferred/retries.cpp
  deferred/timers.cpp
  deferred/transactions.cpp
  groups/allocators.cpp
  groups/assigner.cpp
  groups/consumer_groups.cpp
  groups/members.cpp
  log/carrier.cpp
  log/commits.cpp
  log/ledger.cpp
  log/message_reader.cpp
  log/mirror.cpp
  log/recovery.cpp
  log/snapshots.cpp
  log/staging.cpp
  log/state.cpp
  log/writer.cpp
  produce/intent.cpp
  produce/sender.cpp
  produce/stamp.cpp
  directory.cpp
  engine.cpp
  message_type.cpp
  names.cpp
  role.cpp
  scheduler.cpp
  settings.cpp
  waiters.cpp)
target_include_directories(keel_broker PUBLIC ..)
target_link_libraries(keel_broker
  PUBLIC keel::sdk keel_routing
  PRIVATE keel_compression absl::btree absl::strings fmt::fmt PkgConfig::deflate Threads::Threads)
