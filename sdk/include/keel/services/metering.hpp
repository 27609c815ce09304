// How many messages have come and gone since this broker started.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <compare>
#include <cstdint>
#include <keel/histogram.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keel {

/// What producers have sent to a topic, or what one group has been given of it.
struct Flow {
  std::string topic;
  /// Empty for what was sent.
  std::string group;
  /// Of what was sent: "normal", "fifo", "delay" or "transaction".
  std::string_view type;
  std::uint64_t messages = 0;
  std::uint64_t body_bytes = 0;
  /// Why one of the group's reads failed in the last half minute, as when a filter does.
  std::string fault = {};
};

enum class Measure : std::uint8_t {
  sent,
  delivered,
  /// Messages that consumers returned for a retry. It needs both a topic and a group.
  sent_back,
  /// These count pulls and pops, and only for the whole broker.
  reads_with_messages,
  empty_reads,
};

struct Rate {
  std::uint64_t count = 0;
  std::uint64_t body_bytes = 0;
  /// The time that the two cover. It is at least a second.
  double seconds = 1;

  double per_second() const { return static_cast<double>(count) / seconds; }
};

/// One minute of a history.
struct Minute {
  static constexpr std::int32_t per_history = 60;

  /// Its start, on the wall clock.
  TimeMs at = 0;
  /// How much of it the counts cover. Zero if it ended before the broker started.
  TimeMs recorded_ms = 0;
  std::uint64_t sent = 0;
  /// What operators' tools have read is left out.
  std::uint64_t delivered = 0;
  /// At its end, summed over the consumer groups.
  std::int64_t lag = 0;
};

enum class Event : std::uint8_t {
  // These concern a topic. The value of the first four is the body's bytes, that of a timer its
  // delay in seconds, and that of a decision the milliseconds since the send.
  stored_normal,
  stored_fifo,
  stored_delayed,
  stored_transactional,
  timer_started,
  timer_fired,
  committed,
  rolled_back,
  // These concern a topic and a group.
  dead_lettered,
  popped_again,
};

struct EventCount {
  Event event{};
  std::string topic;
  std::string group;
  Histogram values;
};

/// How long the broker has taken over messages.
struct Timings {
  /// In milliseconds, for each message that was stored in the last whole minute.
  Histogram last_minute_sends;
  TimeMs longest_send_ms = 0;
  TimeMs longest_read_ms = 0;
};

/// The labels of RocketMQ's metric `rocketmq_rpc_latency_milliseconds`.
struct RequestKind {
  std::string protocol;
  std::string request;
  std::string response;
  bool is_long_poll = false;

  auto operator<=>(const RequestKind&) const = default;
};

/// The times that the requests of one kind took.
///
/// Threading: any thread.
class RequestTimer {
 public:
  static constexpr std::array<double, 10> bounds_ms{1,   3,     5,     7,     10,
                                                    100, 1'000, 2'000, 3'000, 5'000};

  void add(std::chrono::nanoseconds time, std::uint32_t requests = 1) {
    const std::chrono::duration<double, std::milli> ms = time;
    counts_.at(Histogram::bucket_of(bounds_ms, ms.count()))
        .fetch_add(requests, std::memory_order_relaxed);
    sum_ns_.fetch_add(time.count() * requests, std::memory_order_relaxed);
  }

  Histogram read() const {
    Histogram all{.bounds = bounds_ms, .sum = static_cast<double>(sum_ns_.load()) / 1e6};
    std::ranges::transform(counts_, all.counts.begin(), [](const auto& one) { return one.load(); });
    return all;
  }

 private:
  std::array<std::atomic<std::uint64_t>, bounds_ms.size() + 1> counts_{};
  std::atomic<std::uint64_t> sum_ns_ = 0;
};

/// Threading: any thread.
class Metering {
 public:
  virtual void flows(const Caller& caller, Done<Result<std::vector<Flow>>> done) = 0;
  virtual void events(const Caller& caller, Done<Result<std::vector<EventCount>>> done) = 0;

  /// Over the time since `since`, which is rounded down: to 5 s within the last minute, to 5
  /// minutes within the last hour, and to an hour within the last two days. An empty name stands
  /// for all. Fails with `not_found` if there is no such topic or group.
  virtual Result<Rate> rate(const Caller& caller, Measure measure, std::string_view topic,
                            std::string_view group, TimeMs since) const = 0;

  /// Of a topic, of a consumer group, or with neither named of the whole broker. The oldest minute
  /// comes first, and the last is the one in progress.
  virtual void last_hour(const Caller& caller, std::string_view topic, std::string_view group,
                         Done<Result<std::vector<Minute>>> done) = 0;

  /// Since the start, for the whole broker.
  virtual Result<Rate> total(const Caller& caller, Measure measure) const = 0;
  virtual Result<Timings> timings(const Caller& caller) const = 0;

  /// For a transport to time its requests with. It lasts as long as the broker, so keep it, and do
  /// not let clients choose the kinds.
  virtual RequestTimer& request_timer(const RequestKind& kind) = 0;
  virtual Result<std::vector<std::pair<RequestKind, Histogram>>> request_times(
      const Caller& caller) const = 0;

 protected:
  ~Metering() = default;
};

}  // namespace keel
