#pragma once

#include <condition_variable>
#include <deque>
#include <keel/host.hpp>
#include <mutex>
#include <thread>

#include "broker/hosting/compiled_filter.hpp"
#include "broker/log/long_polls.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Brings old messages into memory on a thread of its own, so that one consumer's backlog holds up
/// neither a transport's thread nor the write lock.
///
/// Threading: any thread.
class Fetcher {
 public:
  Fetcher(const MessageReader& messages, LongPolls& long_polls, Host host);

  /// If not, a reader waits for the disk itself.
  bool has_room() const { return pending_ < max_pending; }

  /// Returns what to wait for before reading there again.
  WaitPoint fetch(QueueKey queue, QueueOffset from, SharedFilter selector);

 private:
  static constexpr std::size_t max_pending = 1'024;

  struct Fetch {
    QueueKey queue = 0;
    QueueOffset from = 0;
    SharedFilter selector;
    LongPolls::Subject subject = 0;
  };

  void run(const std::stop_token& stop);
  void read(const Fetch& fetch) const;

  const MessageReader& messages_;
  LongPolls& long_polls_;
  const Counter fetches_counter_;

  std::mutex mutex_;
  std::condition_variable_any added_;
  /// The first is under way.
  std::deque<Fetch> fetches_;
  std::atomic<std::size_t> pending_ = 0;
  std::size_t started_ = 0;
  /// Starts with the first fetch.
  std::jthread thread_;
};

}  // namespace keel::broker
