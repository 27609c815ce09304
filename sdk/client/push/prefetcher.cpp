#include "client/push/prefetcher.hpp"

#include <fmt/core.h>

namespace keel::client {
namespace {

constexpr Duration pause_after_pull_error{1'000};

}  // namespace

struct Prefetcher::OpenQueue {
  Queue queue;
  MessageCache cache;
  Clock::time_point locked_until;
  bool is_closed = false;
  bool has_turn = false;
  /// Pulling and handing out stop while these are above zero. A pull in flight or a pause adds one.
  std::int32_t pull_holds = 0;
  std::int32_t listener_holds = 0;
  std::int32_t batches_out = 0;
  /// The answer to a pull from before a reset is dropped.
  std::uint64_t resets = 0;
};

Prefetcher::Prefetcher(Session& session, QueueReader& reader, const PushConsumerOptions& options,
                       const FiltersByTopic& filters)
    : session_(session), reader_(reader), options_(options), filters_(filters) {}

void Prefetcher::open(const Queue& queue, QueueOffset start, Clock::time_point locked_until) {
  const std::scoped_lock lock{mutex_};
  advance(open_queues_[queue] =
              std::make_shared<OpenQueue>(OpenQueue{queue, MessageCache{start}, locked_until}));
}

void Prefetcher::extend_lock(const Queue& queue, Clock::time_point until) {
  const std::scoped_lock lock{mutex_};
  const OpenQueuePtr& state = open_queues_.at(queue);
  state->locked_until = until;
  advance(state);
}

bool Prefetcher::close(const Queue& queue) {
  const std::scoped_lock lock{mutex_};
  OpenQueue& state = *open_queues_.at(queue);
  state.is_closed = true;
  return state.batches_out == 0;
}

void Prefetcher::forget(const Queue& queue) {
  const std::scoped_lock lock{mutex_};
  // A long poll keeps this state alive for a while, so free its messages now.
  open_queues_.at(queue)->cache.move(0, 0);
  open_queues_.erase(queue);
}

void Prefetcher::reset(const Queue& queue, QueueOffset next) {
  const std::scoped_lock lock{mutex_};
  const auto found = open_queues_.find(queue);
  if (found == open_queues_.end()) return;
  OpenQueue& state = *found->second;
  state.cache.move(next, 0);
  state.pull_holds = 0;
  ++state.resets;
  advance(found->second);
}

std::vector<QueueProgress> Prefetcher::progress() const {
  std::vector<QueueProgress> all;
  const std::scoped_lock lock{mutex_};
  for (const auto& [queue, state] : open_queues_) {
    const MessageCache& cache = state->cache;
    all.push_back({queue, cache.first_unfinished(), cache.messages(), cache.bytes()});
  }
  return all;
}

bool Prefetcher::can_hand_out(const OpenQueue& state) const {
  return !state.is_closed && state.cache.has_waiting() && state.listener_holds == 0 &&
         (!options_.orderly || (state.batches_out == 0 && Clock::now() < state.locked_until));
}

/// Starts a pull or wakes a listener thread if the queue is ready. Call it after every change.
void Prefetcher::advance(const OpenQueuePtr& state) {
  if (is_shut_ || state->is_closed) return;
  if (state->pull_holds == 0 && state->cache.has_room(options_.flow)) pull(state);
  if (state->has_turn || !can_hand_out(*state)) return;
  state->has_turn = true;
  turns_.push_back(state);
  has_work_.notify_one();
}

void Prefetcher::pull(const OpenQueuePtr& state) {
  const FlowControl& flow = options_.flow;
  const std::size_t room = flow.max_cached_bytes - state->cache.bytes();
  Pull request{state->queue, state->cache.next(), filters_.at(state->queue.topic),
               std::min({flow.pull_batch, flow.max_cached_messages, flow.max_offset_span})};
  request.max_bytes = static_cast<std::int32_t>(std::min<std::size_t>(room, request.max_bytes));
  state->pull_holds = 1;
  reader_.pull(request, [this, state, resets = state->resets](Result<Pulled> pulled) {
    std::unique_lock lock{mutex_};
    if (is_shut_ || state->is_closed || state->resets != resets) return;
    state->pull_holds = 0;
    if (pulled) return cache_pulled(state, std::move(*pulled));
    pause(state, &OpenQueue::pull_holds, pause_after_pull_error);
    lock.unlock();
    session_.report(
        {pulled.error().cause,
         fmt::format("cannot read topic \"{}\": {}", state->queue.topic, pulled.error().message)});
  });
}

void Prefetcher::cache_pulled(const OpenQueuePtr& state, Pulled pulled) {
  MessageCache& cache = state->cache;
  if (pulled.is_moved) {
    // Only a reset skips forward within the queue. In the other cases, which are retention and a
    // log that lost its tail, the listener must still get what is cached before the new offset.
    const bool skips = pulled.next > cache.next() && cache.next() >= pulled.queue_start;
    cache.move(pulled.next, skips ? 0 : pulled.next);
  } else {
    if (!pulled.messages.empty() && options_.flow.pull_interval > Duration{0}) {
      pause(state, &OpenQueue::pull_holds, options_.flow.pull_interval);
    }
    cache.add(std::move(pulled.messages), pulled.next);
  }
  advance(state);
}

void Prefetcher::pause(const OpenQueuePtr& state, std::int32_t OpenQueue::* holds, Duration time) {
  ++((*state).*holds);
  session_.loop().after(time, [this, state, holds, resets = state->resets] {
    const std::scoped_lock lock{mutex_};
    if (holds == &OpenQueue::pull_holds && state->resets != resets) return;
    --((*state).*holds);
    advance(state);
  });
}

std::optional<Prefetcher::Batch> Prefetcher::take(Duration timeout) {
  std::unique_lock lock{mutex_};
  while (has_work_.wait_for(lock, timeout, [this] { return is_shut_ || !turns_.empty(); }) &&
         !is_shut_) {
    const OpenQueuePtr state = std::move(turns_.front());
    turns_.pop_front();
    state->has_turn = false;
    if (!can_hand_out(*state)) continue;
    ++state->batches_out;
    Batch batch{state->cache.take(options_.flow.consume_batch), state};
    advance(state);
    return batch;
  }
  return std::nullopt;
}

void Prefetcher::settle(Batch batch, std::size_t finished) {
  const std::scoped_lock lock{mutex_};
  if (finished < batch.messages.size()) {
    pause(batch.state, &OpenQueue::listener_holds, options_.retry_pause);
  }
  batch.state->cache.settle(std::move(batch.messages), finished);
  --batch.state->batches_out;
  advance(batch.state);
}

void Prefetcher::shut() {
  const std::scoped_lock lock{mutex_};
  is_shut_ = true;
  has_work_.notify_all();
}

bool Prefetcher::is_shut() const {
  const std::scoped_lock lock{mutex_};
  return is_shut_;
}

}  // namespace keel::client
