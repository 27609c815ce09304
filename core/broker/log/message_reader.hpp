#pragma once

#include <keel/message.hpp>
#include <keel/storage.hpp>

#include "broker/log/broker_log.hpp"
#include "broker/log/commits.hpp"
#include "broker/log/queue_view.hpp"

namespace keel::broker {

/// The message is valid during the call.
using MessageVisitor = FunctionRef<Visit(const Message&)>;

/// Where a search by key looks.
enum class Reach : std::uint8_t { log, archive, both };

/// Reads the committed part of the log, and the archive, as messages.
///
/// Threading: any thread that does not hold the state's read lock.
class MessageReader {
 public:
  /// `archive` may be null.
  MessageReader(const Storage& storage, const Commits& commits, const BrokerLog& log,
                const ArchivedQueues* archive)
      : storage_(storage), commits_(commits), log_(log), archive_(archive) {}

  const QueueView& queues() const { return queues_; }
  const ArchivedQueues* archive() const { return archive_; }

  QueueBounds bounds(QueueKey queue) const { return queues_.queue_bounds(queue, commits_.end()); }

  Position committed_end() const { return commits_.end(); }

  /// With what is not known to be committed. An earlier leader may have delivered some of that.
  QueueOffset stored_end(QueueKey queue) const {
    return queues_.queue_bounds(queue, end_of_log).end;
  }

  /// Where the storage's own queue starts, whatever a purge has hidden. It takes no lock of the
  /// state.
  QueueOffset stored_start(QueueKey queue) const {
    return storage_.queue_bounds(queue, end_of_log).start;
  }

  /// As Storage::read_queue. It passes the retries of purged messages, and visits nothing for them.
  Result<QueueOffset> read(QueueRead read, MessageVisitor visit) const;

  /// One message, committed or not. Fails with `not_found` if retention has passed it.
  Status read_one(QueueKey queue, QueueOffset offset, MessageSink visit) const;

  /// Takes it from the index, and fails as `read_one` does.
  Result<Position> position_of(QueueKey queue, QueueOffset offset) const;

  /// Whether `read_one` can do without the disk.
  bool is_in_memory(QueueKey queue, QueueOffset offset) const;

  /// For statistics: whether reading the message is sure not to wait for the archive. It waits
  /// briefly for that to become so.
  bool is_at_hand(QueueKey queue, QueueOffset offset) const;

  /// Parked messages too. `position` may come from a client.
  Status read_at(Position position, FunctionRef<void(QueueKey, const Message&)> visit) const;

  /// Whether `read_at` fails only because the broker has removed the message.
  bool was_removed(Position position) const;
  /// Whether the log holds a removed message with this unique key in the topic, past `position`.
  bool has_removed_copy(TopicId topic, std::string_view id, Position position) const;

  /// These three take wall times. The first two are as
  /// Storage::find_by_key, and the second also finds what is not committed.
  Status find(KeySearch search, MessageVisitor visit, Reach reach) const {
    search.before = std::min(search.before, commits_.end());
    return find_stored(search, visit, reach);
  }
  Status find_stored(KeySearch search, MessageVisitor visit, Reach reach = Reach::both) const;
  Result<QueueOffset> offset_at(QueueKey queue, TimeMs time) const;

  /// Sorted: the topics in which a search for this key may find something.
  Result<std::vector<TopicId>> topics_with_key(std::string_view key) const;

  /// Whether the queue's very first message lies within so many bytes of the log's end, or has yet
  /// to come. It reads no message.
  bool starts_within(QueueKey queue, std::uint64_t bytes) const {
    const Position end = commits_.end();
    return storage_.queue_bounds(queue, end - std::min(end, bytes)).end == 0;
  }

  /// For a filter. It takes the state's read lock.
  std::string group_name(GroupId group) const {
    const auto state = log_.read();
    const std::string* name = state->groups.index().find(group);
    return name == nullptr ? "" : *name;
  }

  std::uint64_t truncations() const { return commits_.truncations(); }

 private:
  /// Whether the storage still holds a message that nobody may see any more.
  bool is_removed(const Record& record, const Message& message) const;
  TopicId topic_id_of(std::string_view name) const;

  const Storage& storage_;
  const Commits& commits_;
  const BrokerLog& log_;
  const ArchivedQueues* archive_;
  const QueueView queues_{storage_, log_, archive_};
};

}  // namespace keel::broker
