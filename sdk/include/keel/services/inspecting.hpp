// What a broker holds, for operators.
#pragma once

#include <cstddef>
#include <keel/services/catalog.hpp>
#include <keel/services/offsets.hpp>
#include <keel/storage.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keel {

/// A stretch of a list that is sorted by name.
template <typename Config>
struct Page {
  std::vector<std::pair<std::string, Config>> entries;
  /// Of the whole list.
  std::size_t total = 0;
};

struct Vitals {
  LogBounds log;
  std::optional<Space> space;
  /// Delayed messages and retries.
  std::size_t timers = 0;
  std::size_t open_transactions = 0;
  /// Why a master refuses sends, if its replication plugin makes it.
  Status admission;
};

/// Threading: any thread.
class Inspecting {
 public:
  virtual Page<TopicConfig> topics(std::size_t first, std::size_t count) const = 0;
  virtual Page<GroupConfig> groups(std::size_t first, std::size_t count) const = 0;

  /// Both go by stored offsets, and are sorted.
  virtual std::vector<std::string> topics_read_by(std::string_view group) const = 0;
  virtual std::vector<std::string> groups_reading(std::string_view topic) const = 0;

  /// The offset of the first message that the group has not finished: its committed offset, or
  /// that of an earlier message which was popped and not acknowledged.
  virtual std::optional<QueueOffset> first_unfinished(std::string_view group,
                                                      QueueName queue) const = 0;

  /// Nothing if the queue does not hold that message.
  virtual std::optional<TimeMs> store_time(QueueName queue, QueueOffset offset) const = 0;

  /// The offset after the last message that the group has been given.
  virtual std::optional<QueueOffset> delivered(std::string_view group, QueueName queue) const = 0;

  /// When the oldest message was stored. It reads from every queue.
  virtual std::optional<TimeMs> oldest_time() const = 0;

  virtual Vitals vitals() const = 0;

 protected:
  ~Inspecting() = default;
};

}  // namespace keel
