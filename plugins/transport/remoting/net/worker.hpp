#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <unordered_set>
#include <vector>

#include "ack_batch.hpp"
#include "common/memory_share.hpp"
#include "context.hpp"
#include "remoting/command.hpp"
#include "send_batch.hpp"

namespace keel::remoting {

class ClientConnection;

/// One thread, its event loop and its connections.
///
/// It works in turns. It reads from every connection that is ready; then it makes one append of all
/// their sends and one of all their acknowledgements; then it makes one write to each connection
/// that has output.
///
/// Threading: its own thread, unless marked.
class Worker {
 public:
  using Task = std::function<void()>;

  /// It is one of `threads` workers, which share the transport's memory equally.
  Worker(const RemotingContext& context, std::size_t threads);
  ~Worker();

  /// [the owner's thread] `stop` closes the connections and joins the thread.
  void start(std::function<void()> heartbeat);
  void stop();

  /// [any thread] Runs `task` on this thread, before the writes of a turn.
  void post(Task task);
  /// [any thread]
  Status check_room_for_connection() const;
  /// [any thread]
  void adopt(std::shared_ptr<ClientConnection> connection);
  /// [any thread]
  std::size_t connection_count() const { return connection_count_.load(); }

  boost::asio::io_context& io() { return io_; }
  const RemotingContext& context() const { return context_; }
  SendBatch& sends() { return sends_; }
  AckBatch& acks() { return acks_; }
  RequestTimers& request_timers() { return request_timers_; }
  Command& command() { return command_; }

  void forget(const std::shared_ptr<ClientConnection>& connection);
  void flush_at_end_of_turn(std::shared_ptr<ClientConnection> connection);

  /// A connection's buffers have changed size.
  void note_buffers(std::size_t before, std::size_t after) {
    if (after > before) buffers_.charge(after - before);
    if (after < before) buffers_.release(before - after);
  }
  bool is_short_of_memory() const { return buffers_.used() > buffers_.allowance() / 2; }
  /// What the long polls of all its connections take.
  MemoryShare& long_poll_memory() { return long_polls_; }
  std::uint64_t turn() const { return turn_; }

  /// Lends memory to read into, so that an idle connection needs none of its own. What is kept of
  /// it lasts until the batches have been submitted.
  std::span<char> borrow(std::size_t size);
  void keep(std::size_t size);

  static constexpr std::size_t arena_bytes = std::size_t{1} << 20;

 private:
  void schedule_end_of_turn();
  void end_turn();
  void submit_batches();
  void sweep_later();
  void beat();
  bool is_over_allowance() const { return buffers_.used() > buffers_.allowance(); }
  void flush_all();
  void shed_load();

  const RemotingContext& context_;
  // These outlive the loop, whose handlers own connections.
  MemoryShare buffers_;
  MemoryShare long_polls_;
  MemoryShare connection_memory_;
  boost::asio::io_context io_{1};
  boost::asio::steady_timer sweep_timer_{io_};
  boost::asio::steady_timer heartbeat_timer_{io_};
  std::function<void()> heartbeat_;
  std::thread thread_;

  std::unordered_set<std::shared_ptr<ClientConnection>> connections_;
  std::atomic<std::size_t> connection_count_ = 0;

  std::unique_ptr<std::array<char, arena_bytes>> arena_;
  std::size_t arena_used_ = 0;
  std::uint64_t turn_ = 0;
  Command command_;
  RequestTimers request_timers_{context_.broker == nullptr ? nullptr : &context_.broker->metering};
  SendBatch sends_;
  AckBatch acks_{context_};
  std::vector<Task> tasks_;
  std::vector<std::shared_ptr<ClientConnection>> unflushed_;
  bool turn_is_ending_ = false;

  std::mutex inbox_mutex_;
  std::vector<Task> inbox_;
};

}  // namespace keel::remoting
