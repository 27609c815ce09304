#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

namespace keel {

/// Runs `done` at its `count`th call, from whichever copy and thread. `count` is at least 1.
class Countdown {
 public:
  Countdown(std::size_t count, std::function<void()> done)
      : state_(std::make_shared<State>(count, std::move(done))) {}

  void operator()() const {
    if (--state_->left == 0) state_->done();
  }

 private:
  struct State {
    std::atomic<std::size_t> left;
    std::function<void()> done;
  };

  std::shared_ptr<State> state_;
};

}  // namespace keel
