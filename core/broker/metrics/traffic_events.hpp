#pragma once

#include <deque>
#include <keel/services/metering.hpp>
#include <map>
#include <mutex>

#include "broker/log/broker_log.hpp"

namespace keel::broker {

/// Counts what has happened to messages since the start, by topic and consumer group.
///
/// Threading: any thread. `add` may be called under the write lock.
class TrafficEvents {
 public:
  explicit TrafficEvents(const BrokerLog& log) : log_(log) {}

  struct Key {
    Event event{};
    TopicId topic = 0;
    GroupId group = 0;

    auto operator<=>(const Key&) const = default;
  };

  /// For values that are added together.
  static Histogram histogram_for(Event event);

  void add(Key key, double value = 0, std::uint64_t times = 1);
  void add(Key key, const Histogram& values);

  std::vector<EventCount> all() const;
  /// Forgets the topics and groups that have been deleted.
  void prune();

 private:
  Histogram& entry(Key key);
  /// Takes the lock for a few entries at a time.
  std::deque<std::pair<Key, Histogram>> entries() const;
  /// Nothing once the topic or the group has been deleted.
  std::optional<EventCount> with_names(Key key) const;

  const BrokerLog& log_;
  mutable std::mutex mutex_;
  std::map<Key, Histogram> counts_;
};

}  // namespace keel::broker
