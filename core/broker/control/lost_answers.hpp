#pragma once

#include <atomic>
#include <keel/faults.hpp>
#include <keel/services/producing.hpp>
#include <mutex>
#include <random>

namespace keel::broker {

/// The fault `lost_answers`. It is no storage's, since the broker must know what has been stored.
///
/// Threading: any thread.
class LostAnswers {
 public:
  void start(const Faults& faults);

  bool is_on() const { return is_on_.load(std::memory_order_relaxed); }

  /// Gives a callback that turns some of these messages' receipts into errors.
  SendDone wrap(std::span<const Outgoing> messages, SendDone done);

 private:
  std::atomic<bool> is_on_ = false;
  std::mutex mutex_;
  Faults faults_;
  std::int64_t sends_ = 0;
  std::mt19937_64 random_{1};
};

}  // namespace keel::broker
