#include "broker/consume/fetcher.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "broker/consume/scan.hpp"
#include "broker/state/queue_keys.hpp"

namespace keel::broker {

Fetcher::Fetcher(const MessageReader& messages, LongPolls& long_polls, Host host)
    : messages_(messages),
      long_polls_(long_polls),
      fetches_counter_(host.counter("cold_reads", "Reads that were left to wait for the disk.")) {}

WaitPoint Fetcher::fetch(QueueKey queue, QueueOffset from, SharedFilter selector) {
  const std::scoped_lock lock{mutex_};
  const auto same = std::ranges::find_if(fetches_, [&](const Fetch& other) {
    return other.queue == queue && other.from == from && other.selector == selector;
  });
  if (same != fetches_.end()) return long_polls_.point(same->subject);

  const auto slot = static_cast<std::int32_t>(started_++ % max_pending);
  fetches_.push_back({queue, from, std::move(selector), fetch_in_slot(slot)});
  ++pending_;
  fetches_counter_.add();
  if (!thread_.joinable()) thread_ = std::jthread{std::bind_front(&Fetcher::run, this)};
  added_.notify_one();
  return long_polls_.point(fetches_.back().subject);
}

void Fetcher::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "keel-fetch");
  std::unique_lock lock{mutex_};
  while (added_.wait(lock, stop, [this] { return !fetches_.empty(); }) && !stop.stop_requested()) {
    const Fetch fetch = fetches_.front();
    lock.unlock();
    read(fetch);
    lock.lock();
    fetches_.pop_front();
    --pending_;
    long_polls_.changed({&fetch.subject, 1});
  }
}

void Fetcher::read(const Fetch& fetch) const {
  // Enough for a few replies, and little enough that the first does not wait long.
  ReadBudget budget{.messages = 128, .examined_bytes = std::size_t{1} << 20};
  QueueRead read{.queue = fetch.queue, .from = fetch.from, .max_scanned = max_scanned_entries};
  if (fetch.selector) read.tag_hashes = fetch.selector->tag_hashes();
  // The reader meets any error itself.
  std::ignore = messages_.read(read, [&](const Message& message) {
    --budget.messages;
    budget.examine(message);
    return budget.is_spent() ? Visit::stop : Visit::proceed;
  });
}

}  // namespace keel::broker
