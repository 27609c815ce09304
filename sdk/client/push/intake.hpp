#pragma once

#include <condition_variable>
#include <deque>
#include <keel/client/push_consumer.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "client/push/backlog.hpp"
#include "client/reading.hpp"

namespace keel::client {

/// By topic, with the retry topic.
using Selections = std::map<std::string, Selection>;

/// Keeps each open queue pulled up to its limits, and hands its messages out in turns.
///
/// Threading: any thread.
class Intake {
  struct Feed;
  using FeedPtr = std::shared_ptr<Feed>;

 public:
  struct Batch {
    std::vector<Received> messages;
    FeedPtr feed;
  };

  Intake(Session& session, Reading& reading, const PushConsumerOptions& options,
         const Selections& selections);

  void open(const Queue& queue, QueueOffset start, Clock::time_point trusted_until);
  /// Nothing is handed out past this moment: another consumer may have the queue by then.
  void trust(const Queue& queue, Clock::time_point until);
  /// Stops pulling it and handing it out. True once the listener has none of its messages.
  bool close(const Queue& queue);
  void forget(const Queue& queue);
  /// Drops what is cached, and continues at `next`.
  void reset(const Queue& queue, QueueOffset next);

  std::vector<QueueProgress> progress() const;

  /// Nothing if there is no work within `patience`, or after `shut`.
  std::optional<Batch> take(Duration patience);
  /// The first `finished` messages are done. If there are others, the queue pauses and they come
  /// again.
  void settle(Batch batch, std::size_t finished);

  /// Ends all pulling and handing out.
  void shut();
  bool is_shut() const;

 private:
  // These need the lock.
  void advance(const FeedPtr& feed);
  bool can_hand_out(const Feed& feed) const;
  void pull(const FeedPtr& feed);
  void absorb(const FeedPtr& feed, Pulled pulled);
  void hold_off(const FeedPtr& feed, std::int32_t Feed::* holds, Duration time);

  Session& session_;
  Reading& reading_;
  const PushConsumerOptions& options_;
  const Selections& selections_;

  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::map<Queue, FeedPtr> feeds_;
  std::deque<FeedPtr> turns_;
  bool is_shut_ = false;
};

}  // namespace keel::client
