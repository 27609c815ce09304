#include "net/worker.hpp"

#include <pthread.h>

#include <boost/asio/post.hpp>
#include <iterator>
#include <utility>

#include "common/services/liveness.hpp"
#include "net/connection.hpp"

namespace keel::remoting {

namespace {

/// Room for the largest frame, while its buffer grows.
constexpr std::size_t least_buffered_bytes = std::size_t{64} << 20;

constexpr std::size_t max_long_poll_bytes = std::size_t{256} << 20;
/// An idle connection's objects, and its socket in the kernel.
constexpr std::size_t bytes_per_connection = std::size_t{4} << 10;

std::size_t max_buffered_bytes(const RemotingContext& context, std::size_t threads) {
  const auto setting = static_cast<std::size_t>(context.host.number("max_buffered"));
  return std::max(std::min(setting, context.memory.limit() / 2) / threads, least_buffered_bytes);
}

}  // namespace

Worker::Worker(const RemotingContext& context, std::size_t threads)
    : context_(context),
      buffers_(context.memory, context.memory.limit() / 4 / threads,
               max_buffered_bytes(context, threads)),
      long_polls_(context.memory, context.memory.limit() / 32 / threads, max_long_poll_bytes),
      connection_memory_(context.memory, context.memory.limit() / 32 / threads),
      arena_(std::make_unique_for_overwrite<std::array<char, arena_bytes>>()),
      sends_(context, std::bind_front(&Worker::post, this)) {}

Worker::~Worker() { stop(); }

void Worker::start(std::function<void()> heartbeat) {
  heartbeat_ = std::move(heartbeat);
  beat();
  sweep_later();
  thread_ = std::thread{[this] {
    pthread_setname_np(pthread_self(), "keel-remoting");
    security::block_sigpipe_in_this_thread();
    io_.run();
  }};
}

void Worker::stop() {
  if (!thread_.joinable()) return;
  boost::asio::post(io_, [this] {
    end_turn();
    for (const auto& connection : std::vector(connections_.begin(), connections_.end())) {
      connection->close();
    }
    io_.stop();
  });
  thread_.join();
  heartbeat_ = nullptr;
}

void Worker::post(Task task) {
  if (io_.get_executor().running_in_this_thread()) {
    tasks_.push_back(std::move(task));
    schedule_end_of_turn();
    return;
  }
  std::unique_lock lock{inbox_mutex_};
  inbox_.push_back(std::move(task));
  // Waking the thread costs more than most tasks, so those that arrive together share one wake-up.
  if (inbox_.size() > 1) return;
  lock.unlock();  // The woken thread would otherwise go back to sleep on it.
  boost::asio::post(io_, [this] {
    {
      const std::scoped_lock taking{inbox_mutex_};
      std::ranges::move(inbox_, std::back_inserter(tasks_));
      inbox_.clear();
    }
    end_turn();
  });
}

Status Worker::check_room_for_connection() const {
  return connection_memory_.check_room(bytes_per_connection, "another connection");
}

void Worker::adopt(std::shared_ptr<ClientConnection> connection) {
  ++connection_count_;
  connection_memory_.charge(bytes_per_connection);
  post([this, connection = std::move(connection)] {
    connections_.insert(connection);
    connection->start();
  });
}

void Worker::forget(const std::shared_ptr<ClientConnection>& connection) {
  connections_.erase(connection);
  --connection_count_;
  connection_memory_.release(bytes_per_connection);
}

void Worker::flush_at_end_of_turn(std::shared_ptr<ClientConnection> connection) {
  unflushed_.push_back(std::move(connection));
  schedule_end_of_turn();
}

std::span<char> Worker::borrow(std::size_t size) {
  if (arena_used_ + size > arena_bytes) submit_batches();
  return std::span{*arena_}.subspan(arena_used_, size);
}

void Worker::keep(std::size_t size) {
  arena_used_ += size;
  schedule_end_of_turn();
}

void Worker::submit_batches() {
  sends_.submit();
  acks_.submit();
  arena_used_ = 0;
}

void Worker::schedule_end_of_turn() {
  // Posted, it runs after the handlers of all the sockets that the loop has already found ready.
  if (!std::exchange(turn_is_ending_, true)) boost::asio::post(io_, [this] { end_turn(); });
}

void Worker::end_turn() {
  turn_is_ending_ = true;
  submit_batches();
  for (const Task& task : std::exchange(tasks_, {})) {
    task();
    // One message can wake thousands of polls.
    if (is_over_allowance()) flush_all();
  }
  // Whatever a task or a flush sets off belongs to the next turn, so that a long poll which is
  // woken again and again lets the sockets be read in between.
  turn_is_ending_ = false;
  if (!tasks_.empty()) schedule_end_of_turn();
  ++turn_;
  flush_all();
}

void Worker::flush_all() {
  request_timers_.flush();
  for (const auto& connection : std::exchange(unflushed_, {})) connection->flush();
  if (is_over_allowance()) shed_load();
}

void Worker::shed_load() {
  std::vector stuck(connections_.begin(), connections_.end());
  std::erase_if(stuck, [](const auto& connection) { return !connection->trim_buffers(); });
  std::ranges::sort(stuck, {}, &ClientConnection::last_progress);
  for (const auto& connection : stuck) {
    if (buffers_.used() <= buffers_.allowance() / 4 * 3) break;
    connection->evict();
  }
}

void Worker::beat() {
  heartbeat_();
  heartbeat_timer_.expires_after(Liveness::heartbeat_interval);
  heartbeat_timer_.async_wait([this](const boost::system::error_code& cancelled) {
    if (!cancelled) beat();
  });
}

void Worker::sweep_later() {
  sweep_timer_.expires_after(ClientConnection::sweep_interval);
  sweep_timer_.async_wait([this](const boost::system::error_code& cancelled) {
    if (cancelled) return;
    for (const auto& connection : std::vector(connections_.begin(), connections_.end())) {
      connection->sweep();
    }
    sweep_later();
  });
}

}  // namespace keel::remoting
