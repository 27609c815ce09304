#include "net/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>

namespace keel::rpc {

struct Loop::Parts {
  boost::asio::io_context io{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{io.get_executor()};
  std::thread thread{[this] { io.run(); }};
};

Loop::Loop() : parts_(std::make_unique<Parts>()) {}

Loop::~Loop() { stop(); }

void Loop::post(Task task) { boost::asio::post(parts_->io, std::move(task)); }

void Loop::post_after(std::chrono::milliseconds delay, Task task) {
  const auto timer = std::make_shared<boost::asio::steady_timer>(parts_->io, delay);
  timer->async_wait([timer, task = std::move(task)](const auto& /*error*/) { task(); });
}

Loop::Timer Loop::after(std::chrono::milliseconds delay, Task task) {
  const auto timer = std::make_shared<boost::asio::steady_timer>(parts_->io, delay);
  // A timer that has run out cannot be cancelled any more, so ask whether it is still wanted.
  timer->async_wait([wanted = std::weak_ptr{timer}, task = std::move(task)](const auto& /*error*/) {
    if (!wanted.expired()) task();
  });
  return timer;
}

void Loop::stop() {
  if (!parts_->thread.joinable()) return;
  post([this] { parts_->io.stop(); });
  parts_->thread.join();
}

boost::asio::io_context& Loop::io() { return parts_->io; }

}  // namespace keel::rpc
