#pragma once

#include <condition_variable>
#include <deque>
#include <keel/client/push_consumer.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "client/push/message_cache.hpp"
#include "client/queue_reader.hpp"

namespace keel::client {

/// The filter of each subscribed topic, including the retry topic.
using FiltersByTopic = std::map<std::string, ParsedFilter>;

/// Pulls messages ahead of the listener, up to the flow limits, and hands them out from each open
/// queue in turn.
///
/// Threading: any thread.
class Prefetcher {
  struct OpenQueue;
  using OpenQueuePtr = std::shared_ptr<OpenQueue>;

 public:
  struct Batch {
    std::vector<Received> messages;
    OpenQueuePtr state;
  };

  Prefetcher(Session& session, QueueReader& reader, const PushConsumerOptions& options,
             const FiltersByTopic& filters);

  void open(const Queue& queue, QueueOffset start, Clock::time_point locked_until);
  /// Nothing is handed out past this moment: another consumer may have the queue by then.
  void extend_lock(const Queue& queue, Clock::time_point until);
  /// Stops pulling it and handing it out. True once the listener has none of its messages.
  bool close(const Queue& queue);
  void forget(const Queue& queue);
  /// Drops what is cached, and continues at `next`.
  void reset(const Queue& queue, QueueOffset next);

  std::vector<QueueProgress> progress() const;

  /// Nothing if there is no work within `timeout`, or after `shut`.
  std::optional<Batch> take(Duration timeout);
  /// The first `finished` messages are done. If there are others, the queue pauses and they come
  /// again.
  void settle(Batch batch, std::size_t finished);

  /// Ends all pulling and handing out.
  void shut();
  bool is_shut() const;

 private:
  // These need the lock.
  void advance(const OpenQueuePtr& state);
  bool can_hand_out(const OpenQueue& state) const;
  void pull(const OpenQueuePtr& state);
  void cache_pulled(const OpenQueuePtr& state, Pulled pulled);
  void pause(const OpenQueuePtr& state, std::int32_t OpenQueue::* holds, Duration time);

  Session& session_;
  QueueReader& reader_;
  const PushConsumerOptions& options_;
  const FiltersByTopic& filters_;

  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::map<Queue, OpenQueuePtr> open_queues_;
  std::deque<OpenQueuePtr> turns_;
  bool is_shut_ = false;
};

}  // namespace keel::client
