#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <keel/client/message.hpp>
#include <keel/client/options.hpp>
#include <keel/result.hpp>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace keel::client {

enum class Outcome : std::uint8_t { done, retry };

/// Gets messages of one queue, in order. Throwing counts as `retry`.
using Listener = std::function<Outcome(std::span<const Received> messages)>;

/// The defaults are RocketMQ's.
struct FlowControl {
  /// Threads beyond the least start while all are busy, and end after a minute without work.
  std::int32_t min_threads = 20;
  std::int32_t max_threads = 20;
  std::int32_t pull_batch = 32;
  /// The most messages in one call of the listener. At most `pull_batch`.
  std::int32_t consume_batch = 1;
  /// For each queue: what has been pulled and not finished. The last pull can pass the bytes.
  std::int32_t max_cached_messages = 1'000;
  std::size_t max_cached_bytes = std::size_t{100} << 20;
  /// How far a queue is pulled past its oldest unfinished message. A crash repeats no more.
  std::int32_t max_offset_span = 2'000;
  /// The pause after each pull that found messages.
  Duration pull_interval = Duration{0};
  Duration commit_interval = std::chrono::seconds{5};
};

struct PushConsumerOptions {
  Connection connection = {};
  std::string group;
  /// By topic. Every member of a group should have the same.
  std::map<std::string, Filter> subscriptions;
  /// For a queue on which the group has no offset, unless the group's own `start` setting is first
  /// or last. With `last`, a queue that appears later is read from its first message.
  Start start = Start::last();
  /// A queue's messages reach the listener one call at a time, and a failure holds up the rest.
  bool orderly = false;
  /// Reads every queue whatever other members do, and keeps its offsets in `offsets_file`.
  bool broadcasting = false;
  std::filesystem::path offsets_file = {};
  /// The name or alias of an allocator plugin that the brokers have loaded. Empty: the one that the
  /// group is bound to, or else even shares.
  std::string allocator = {};
  /// Before a message is dead-lettered or, when broadcasting, skipped. Unset: no limit if orderly
  /// or broadcasting, and otherwise the group's setting.
  std::optional<std::int32_t> max_retries = {};
  /// Before a retry that the consumer makes itself: when orderly or broadcasting, and when the
  /// broker does not take a failed message back.
  Duration retry_pause = std::chrono::seconds{1};
  /// How long a queue that changes hands waits for its old owner to finish and commit. An orderly
  /// consumer waits however long it takes.
  Duration handover_timeout = std::chrono::seconds{10};
  FlowControl flow = {};
};

struct QueueProgress {
  Queue queue;
  /// What a commit would store now.
  QueueOffset first_unfinished = 0;
  std::size_t cached_messages = 0;
  std::size_t cached_bytes = 0;
};

/// A member of a consumer group. It pulls its share of the queues and calls the listener on its own
/// threads. Each message is delivered at least once.
///
/// Threading: any thread, except that the listener may neither stop nor destroy it.
class __attribute__((visibility("default"))) PushConsumer {
 public:
  /// Returns once it has joined the group, and has settled where the queues that it can take at
  /// once start. A topic need not exist yet.
  static Result<PushConsumer> start(PushConsumerOptions options, Listener listener);

  PushConsumer(PushConsumer&&) noexcept;
  PushConsumer& operator=(PushConsumer&&) noexcept;
  ~PushConsumer();

  /// Waits for the listener's calls, commits, and leaves the group. An error says that the last
  /// commit failed, so some messages will be delivered again. Destroying it does the same.
  Status stop();

  const std::string& client_id() const;

  /// The queues that it holds, sorted, with those of the group's retry topic.
  std::vector<QueueProgress> progress() const;

 private:
  struct Parts;
  explicit PushConsumer(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::client
