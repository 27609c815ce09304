#pragma once

#include <keel/services/metering.hpp>
#include <map>
#include <mutex>
#include <set>

#include "broker/hosting/compiled_filter.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/metrics/rate_history.hpp"
#include "broker/metrics/traffic_events.hpp"
#include "broker/metrics/traffic_times.hpp"
#include "broker/state/message_type.hpp"

namespace keel::broker {

/// Counts what has been sent and read since the start. None of it is stored.
///
/// Threading: any thread.
class Traffic {
 public:
  struct Amount {
    std::uint64_t messages = 0;
    std::uint64_t body_bytes = 0;

    void add(const Message& message) {
      ++messages;
      body_bytes += message.body.size();
    }
  };

  struct Sent {
    std::string_view topic;
    TopicId topic_id = 0;
    MessageType type = MessageType::normal;
    Amount amount = {};
    Histogram sizes = TrafficEvents::histogram_for(Event::stored_normal);

    void add(const Message& message) {
      amount.add(message);
      sizes.add(static_cast<double>(message.body.size()));
    }
  };

  struct Read {
    std::string_view group;
    std::string_view topic;
    GroupQueue reader;
    const SharedFilter& selector;
    Amount amount = {};
    /// Where the next pull starts. A pop has leases instead.
    std::optional<QueueOffset> pulled_to = {};
    Status outcome = {};
    SessionId session = 0;
    /// Unset if the pull read nothing there.
    std::optional<QueueOffset> pulled_from = {};
  };

  struct LastPull {
    /// Where the next one starts.
    QueueOffset next = 0;
    SessionId session = 0;
    TimeMs time = 0;
    /// It is as recent as the heartbeat of a member must be.
    bool is_recent = true;
    /// The lowest offset that any pull has read from.
    QueueOffset lowest = 0;
    /// The furthest that any pull has read to. Unset if none has in this epoch.
    std::optional<QueueOffset> furthest = {};
    Epoch epoch = 0;
  };

  struct Totals {
    std::uint64_t sent = 0;
    std::uint64_t delivered = 0;

    bool operator==(const Totals&) const = default;
  };

  Traffic(const BrokerLog& log, Host host) : events(log), times(host), log_(log), host_(host) {}

  TrafficEvents events;
  TrafficTimes times;

  void add(std::span<const Sent> sends);
  void add(const Read& read);
  void add_sent_back(GroupId group, TopicId topic, Amount amount);
  std::optional<LastPull> last_pull(GroupQueue reader) const;

  /// The filter with which the group last pulled or popped the topic.
  std::optional<SharedFilter> last_filter(GroupQueue reader) const;

  /// A scheduler task: forgets the topics and groups that have been deleted.
  TimeMs prune(TimeMs now);

  std::vector<Flow> flows(std::string_view group = {}) const;
  std::optional<Rate> rate(Measure measure, std::string_view topic, std::string_view group,
                           TimeMs since) const;
  Rate total(Measure measure) const;

  /// Of a topic, of a consumer group, or with two zeros of the whole broker. They leave out what
  /// the tools' group has read, and do not fall when another topic or group is deleted.
  Totals totals(TopicId topic, GroupId group) const;

 private:
  struct Series {
    Flow flow = {};
    RateHistory history = {};

    void add(Amount amount, TimeMs now);
  };

  struct Reader : Series {
    SharedFilter selector;
    std::map<std::int32_t, LastPull> pulls;
    TimeMs failed_at = 0;
  };

  /// Calls `visit(state, key, series)` for the entries of a map, a few for each taking of the
  /// locks. `visit` may erase its entry.
  void for_each_entry(auto& map, const auto& visit) const;

  Series& whole(Measure measure) { return wholes_.at(static_cast<std::size_t>(measure)); }
  const Series& whole(Measure measure) const {
    return wholes_.at(static_cast<std::size_t>(measure));
  }
  double seconds_since(TimeMs since, TimeMs now) const;

  const BrokerLog& log_;
  Host host_;
  const TimeMs started_ = host_.steady_ms();

  mutable std::mutex mutex_;
  std::map<std::pair<TopicId, MessageType>, Series> sent_;
  std::map<std::pair<GroupId, TopicId>, Reader> read_;
  /// The keys of `read_`, by topic.
  std::set<std::pair<TopicId, GroupId>> readers_;
  std::map<std::pair<GroupId, TopicId>, Series> sent_back_;
  /// Under the arguments of `totals`.
  std::map<std::pair<TopicId, GroupId>, std::uint64_t> delivered_;
  /// For the whole broker, by Measure.
  std::array<Series, 5> wholes_;
  TimeMs next_prune_ = 0;
};

}  // namespace keel::broker
