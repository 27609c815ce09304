#include "client/push/intake.hpp"

#include <fmt/core.h>

namespace keel::client {
namespace {

constexpr Duration pause_after_pull_error{1'000};

}  // namespace

struct Intake::Feed {
  Queue queue;
  Backlog backlog;
  Clock::time_point trusted_until;
  bool is_closed = false;
  bool has_turn = false;
  /// Each counts what stands in the way: a pull that is under way, or a pause.
  std::int32_t pull_holds = 0;
  std::int32_t listener_holds = 0;
  std::int32_t batches_out = 0;
  /// The answer to a pull from before a reset is dropped.
  std::uint64_t resets = 0;
};

Intake::Intake(Session& session, Reading& reading, const PushConsumerOptions& options,
               const Selections& selections)
    : session_(session), reading_(reading), options_(options), selections_(selections) {}

void Intake::open(const Queue& queue, QueueOffset start, Clock::time_point trusted_until) {
  const std::scoped_lock lock{mutex_};
  advance(feeds_[queue] = std::make_shared<Feed>(Feed{queue, Backlog{start}, trusted_until}));
}

void Intake::trust(const Queue& queue, Clock::time_point until) {
  const std::scoped_lock lock{mutex_};
  const FeedPtr& feed = feeds_.at(queue);
  feed->trusted_until = until;
  advance(feed);
}

bool Intake::close(const Queue& queue) {
  const std::scoped_lock lock{mutex_};
  Feed& feed = *feeds_.at(queue);
  feed.is_closed = true;
  return feed.batches_out == 0;
}

void Intake::forget(const Queue& queue) {
  const std::scoped_lock lock{mutex_};
  // A held pull keeps the feed alive for a while, but need not keep its messages.
  feeds_.at(queue)->backlog.move(0, 0);
  feeds_.erase(queue);
}

void Intake::reset(const Queue& queue, QueueOffset next) {
  const std::scoped_lock lock{mutex_};
  const auto found = feeds_.find(queue);
  if (found == feeds_.end()) return;
  Feed& feed = *found->second;
  feed.backlog.move(next, 0);
  feed.pull_holds = 0;
  ++feed.resets;
  advance(found->second);
}

std::vector<QueueProgress> Intake::progress() const {
  std::vector<QueueProgress> all;
  const std::scoped_lock lock{mutex_};
  for (const auto& [queue, feed] : feeds_) {
    const Backlog& backlog = feed->backlog;
    all.push_back({queue, backlog.first_unfinished(), backlog.messages(), backlog.bytes()});
  }
  return all;
}

bool Intake::can_hand_out(const Feed& feed) const {
  return !feed.is_closed && feed.backlog.has_waiting() && feed.listener_holds == 0 &&
         (!options_.orderly || (feed.batches_out == 0 && Clock::now() < feed.trusted_until));
}

/// Starts whatever the feed is ready for. It follows every change.
void Intake::advance(const FeedPtr& feed) {
  if (is_shut_ || feed->is_closed) return;
  if (feed->pull_holds == 0 && feed->backlog.has_room(options_.flow)) pull(feed);
  if (feed->has_turn || !can_hand_out(*feed)) return;
  feed->has_turn = true;
  turns_.push_back(feed);
  has_work_.notify_one();
}

void Intake::pull(const FeedPtr& feed) {
  const FlowControl& flow = options_.flow;
  const std::size_t room = flow.max_cached_bytes - feed->backlog.bytes();
  Pull request{feed->queue, feed->backlog.next(), selections_.at(feed->queue.topic),
               std::min({flow.pull_batch, flow.max_cached_messages, flow.max_offset_span})};
  request.max_bytes = static_cast<std::int32_t>(std::min<std::size_t>(room, request.max_bytes));
  feed->pull_holds = 1;
  reading_.pull(request, [this, feed, resets = feed->resets](Result<Pulled> pulled) {
    std::unique_lock lock{mutex_};
    if (is_shut_ || feed->is_closed || feed->resets != resets) return;
    feed->pull_holds = 0;
    if (pulled) return absorb(feed, std::move(*pulled));
    hold_off(feed, &Feed::pull_holds, pause_after_pull_error);
    lock.unlock();
    session_.report({pulled.error().cause, fmt::format("cannot read topic \"{}\": {}",
                                                       feed->queue.topic, pulled.error().message)});
  });
}

void Intake::absorb(const FeedPtr& feed, Pulled pulled) {
  Backlog& backlog = feed->backlog;
  if (pulled.is_moved) {
    // Only a reset skips forward within the queue. In the other cases, which are retention and a
    // log that lost its tail, what is cached before the new offset is still owed to the listener.
    const bool skips = pulled.next > backlog.next() && backlog.next() >= pulled.queue_start;
    backlog.move(pulled.next, skips ? 0 : pulled.next);
  } else {
    if (!pulled.messages.empty() && options_.flow.pull_interval > Duration{0}) {
      hold_off(feed, &Feed::pull_holds, options_.flow.pull_interval);
    }
    backlog.add(std::move(pulled.messages), pulled.next);
  }
  advance(feed);
}

void Intake::hold_off(const FeedPtr& feed, std::int32_t Feed::* holds, Duration time) {
  ++((*feed).*holds);
  session_.network().after(time, [this, feed, holds, resets = feed->resets] {
    const std::scoped_lock lock{mutex_};
    if (holds == &Feed::pull_holds && feed->resets != resets) return;
    --((*feed).*holds);
    advance(feed);
  });
}

std::optional<Intake::Batch> Intake::take(Duration patience) {
  std::unique_lock lock{mutex_};
  while (has_work_.wait_for(lock, patience, [this] { return is_shut_ || !turns_.empty(); }) &&
         !is_shut_) {
    const FeedPtr feed = std::move(turns_.front());
    turns_.pop_front();
    feed->has_turn = false;
    if (!can_hand_out(*feed)) continue;
    ++feed->batches_out;
    Batch batch{feed->backlog.take(options_.flow.consume_batch), feed};
    advance(feed);
    return batch;
  }
  return std::nullopt;
}

void Intake::settle(Batch batch, std::size_t finished) {
  const std::scoped_lock lock{mutex_};
  if (finished < batch.messages.size()) {
    hold_off(batch.feed, &Feed::listener_holds, options_.retry_pause);
  }
  batch.feed->backlog.settle(std::move(batch.messages), finished);
  --batch.feed->batches_out;
  advance(batch.feed);
}

void Intake::shut() {
  const std::scoped_lock lock{mutex_};
  is_shut_ = true;
  has_work_.notify_all();
}

bool Intake::is_shut() const {
  const std::scoped_lock lock{mutex_};
  return is_shut_;
}

}  // namespace keel::client
