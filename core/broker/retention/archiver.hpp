#pragma once

#include "broker/retention/archive_context.hpp"
#include "broker/retention/archive_gate.hpp"

namespace keel::broker {

/// For a leader: copies what the topics with their own retention still have in the next stretch of
/// the log, and then records that the stretch may go.
///
/// Threading: the archive's thread.
class Archiver {
 public:
  Archiver(const ArchiveContext& context, const Commits& commits, const ArchiveGate& gate)
      : context_(context), commits_(commits), gate_(gate) {}

  /// Deals with one stretch. False if none is due, or it cannot begin yet.
  Result<bool> step();

 private:
  struct QueuePlan {
    QueueKey queue = 0;
    /// The queue's own start, which may be in an earlier object.
    QueueOffset start = 0;
    QueueBounds range = {};
  };

  struct TopicPlan {
    TopicId id = 0;
    TimeMs period = 0;
    /// That of its last span. Unset if it is not archived yet.
    std::optional<TimeMs> stored_period = {};
    Position purged_at = 0;
    std::vector<QueuePlan> queues = {};
    std::uint64_t bytes = 0;
  };

  struct Stretch {
    Epoch epoch = 0;
    Position start = 0;
    Position end = 0;
    /// Sorted by id.
    std::vector<TopicPlan> topics = {};
  };

  std::vector<TopicPlan> list_topics(Position start) const;
  /// Takes in the topic's messages that lie before `end`.
  Status extend(TopicPlan& topic, Position end) const;
  Result<Stretch> plan(Position start, Position latest_end) const;
  Status enrol(const Stretch& stretch, const TopicPlan& topic) const;
  Status add_topic(ObjectWriter& writer, const TopicPlan& topic) const;
  Result<std::map<ObjectKey, ArchivedObject>> upload(const Stretch& stretch) const;
  /// False if a change of retention has made the stretch's objects incomplete.
  Result<bool> is_complete(const Stretch& stretch) const;
  Status commit(const Stretch& stretch, const std::map<ObjectKey, ArchivedObject>& objects) const;

  const ArchiveContext& context_;
  const Commits& commits_;
  const ArchiveGate& gate_;
};

}  // namespace keel::broker
