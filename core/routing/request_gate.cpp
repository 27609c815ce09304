#include "routing/request_gate.hpp"

#include <chrono>
#include <thread>
#include <utility>

namespace keel::routing {

std::shared_ptr<void> RequestGate::admit() const {
  // The copy comes first, so that a hold which begins now either sees it or is seen.
  std::shared_ptr<void> admitted = admission_;
  if (is_holding_.load()) admitted = nullptr;
  return admitted;
}

void RequestGate::after_hold(std::function<void()> go_on) {
  update([&] { waiting_.push_back(std::move(go_on)); });
}

std::shared_ptr<void> RequestGate::hold() {
  update([this] { ++holds_; });
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{500};
  while (admission_.use_count() > 1 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return {this, [](RequestGate* gate) { gate->update([gate] { --gate->holds_; }); }};
}

void RequestGate::open_for_good() {
  update([this] { is_open_for_good_ = true; });
}

void RequestGate::update(const std::function<void()>& change) {
  std::unique_lock lock{mutex_};
  change();
  is_holding_.store(holds_ > 0 && !is_open_for_good_);
  if (is_holding_.load()) return;
  const auto released = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& go_on : released) go_on();
}

}  // namespace keel::routing
