#include "client/push/listener_pool.hpp"

#include <fmt/core.h>

#include <limits>

namespace keel::client {
namespace {

constexpr Duration spare_thread_idle_time{60'000};

thread_local const ListenerPool* own_pool = nullptr;

}  // namespace

ListenerPool::ListenerPool(Session& session, Routes& routes, Prefetcher& prefetcher,
                           const PushConsumerOptions& options, Listener listener)
    : session_(session),
      reader_(session, routes, options.group),
      prefetcher_(prefetcher),
      options_(options),
      listener_(std::move(listener)) {}

void ListenerPool::start() {
  const std::scoped_lock lock{mutex_};
  while (std::ssize(threads_) < options_.flow.min_threads) add_thread();
}

void ListenerPool::join() {
  {
    const std::scoped_lock lock{mutex_};
    is_joining_ = true;
  }
  threads_.clear();
  retired_.clear();
}

bool ListenerPool::is_own_thread() const { return own_pool == this; }

void ListenerPool::add_thread() {
  retired_.clear();
  const auto self = threads_.emplace(threads_.end());
  *self = std::jthread{[this, self] { run(self); }};
}

void ListenerPool::run(Threads::iterator self) {
  own_pool = this;
  while (true) {
    std::optional<Prefetcher::Batch> batch = prefetcher_.take(spare_thread_idle_time);
    if (!batch) {
      if (prefetcher_.is_shut() || retire(self)) return;
      continue;
    }
    note_busy(+1);
    const std::size_t finished = consume(batch->messages);
    prefetcher_.settle(std::move(*batch), finished);
    note_busy(-1);
  }
}

bool ListenerPool::retire(Threads::iterator self) {
  const std::scoped_lock lock{mutex_};
  if (is_joining_ || std::ssize(threads_) <= std::max(options_.flow.min_threads, busy_ + 1)) {
    return false;
  }
  retired_.splice(retired_.end(), threads_, self);
  return true;
}

void ListenerPool::note_busy(std::int32_t change) {
  if (options_.flow.min_threads == options_.flow.max_threads) return;
  const std::scoped_lock lock{mutex_};
  busy_ += change;
  if (!is_joining_ && busy_ == std::ssize(threads_) && busy_ < options_.flow.max_threads) {
    add_thread();
  }
}

std::size_t ListenerPool::consume(std::vector<Received>& messages) {
  try {
    if (listener_(messages) == Outcome::done) return messages.size();
  } catch (...) {
    session_.report_exception("the listener");
  }
  std::size_t finished = 0;
  while (finished < messages.size() && hand_over_failed(messages[finished])) ++finished;
  for (Received& message : std::span{messages}.subspan(finished)) {
    message.retries += message.retries < std::numeric_limits<std::int32_t>::max() ? 1 : 0;
  }
  return finished;
}

/// For a failed message. False if this consumer has to try it again itself.
bool ListenerPool::hand_over_failed(const Received& message) {
  const bool has_no_retries_left = options_.max_retries && message.retries >= *options_.max_retries;
  if ((options_.orderly || options_.broadcasting) && !has_no_retries_left) return false;
  if (options_.broadcasting) {
    session_.report({Cause::limit_reached,
                     fmt::format("skipping message {} of topic \"{}\", which failed {} times",
                                 message.id, message.topic, message.retries + 1)});
    return true;
  }
  const Status sent = reader_.send_back(message,
                                        options_.orderly ? requests::SendBack::to_dead_letters
                                                         : requests::SendBack::broker_chooses_delay,
                                        options_.max_retries);
  if (!sent) session_.report(sent.error());
  return sent.ok();
}

}  // namespace keel::client
