// The parts of an import, and what they share.
#pragma once

#include <atomic>

#include "broker/components.hpp"
#include "broker/engine.hpp"
#include "kernel/clock.hpp"
#include "migration/importer.hpp"
#include "migration/pending.hpp"

namespace keel::migration {

/// The broker stamps messages with its clock, and finds them by that time.
struct SetClock final : kernel::Clock {
  TimeMs now_ms() const override { return time; }
  TimeMs steady_ms() const override { return time; }
  std::atomic<TimeMs> time = 0;
};

struct Job {
  /// A refusal leaves that one thing out. A failure of the storage fails the import.
  void count(const Status& stored, const std::string& what) {
    if (stored) return void(++report.imported[what]);
    const Cause cause = stored.error().cause;
    if (cause == Cause::io || cause == Cause::no_space || cause == Cause::limit_reached) {
      outcome = stored;
    } else {
      ++report.left_out[fmt::format("{}: {}", what, stored.error().message)];
    }
  }

  const SourceStore& source;
  const broker::Components& broker;
  broker::ImportWriter& import_writer;
  SetClock& clock;

  GroupOffsets offsets = {};
  std::map<std::string, TopicConfig, std::less<>> topics = {};
  ImportReport report = {};
  Status outcome = {};
};

// In the order in which they run.
void copy_topics(Job& job, remoting::JsonValue table);
void copy_groups(Job& job, remoting::JsonValue file);
/// Leaves the clock at the present.
Status copy_log(Job& job, Pending& pending, const OnProgress& on_progress);
void copy_offsets(Job& job);
void copy_modes(Job& job, remoting::JsonValue by_topic);
void copy_parked(Job& job, const Pending& pending);
void copy_unacknowledged(Job& job, const Pending& pending);

}  // namespace keel::migration
