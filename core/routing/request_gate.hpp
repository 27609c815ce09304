#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace keel::routing {

/// Makes requests wait while it is not settled which master should serve them.
///
/// Threading: any thread.
class RequestGate {
 public:
  // These two are described in Routing.
  std::shared_ptr<void> admit() const;
  void after_hold(std::function<void()> go_on);

  /// As ReplicationListener::hold_requests. The gate must outlive the result.
  [[nodiscard]] std::shared_ptr<void> hold();

  /// Ends the waits, and lets no later hold take effect.
  void open_for_good();

 private:
  void update(const std::function<void()>& change);

  /// Each admitted batch of requests keeps a copy, so its count tells how many are under way.
  const std::shared_ptr<void> admission_ = std::make_shared<char>();
  std::atomic<bool> is_holding_ = false;

  std::mutex mutex_;
  int holds_ = 0;
  bool is_open_for_good_ = false;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace keel::routing
