#pragma once

#include <atomic>
#include <keel/services/waiting.hpp>
#include <map>
#include <mutex>
#include <span>
#include <unordered_map>

namespace keel::broker {

/// The long polls. A reader takes a WaitPoint before it looks; a writer calls `changed` after its
/// change can be seen. So a change between the look and the wait is never missed.
class Waiters final : public Waiting {
 public:
  using Subject = std::uint64_t;

  WaitPoint point(Subject subject) const { return {subject, changes_.load()}; }
  void changed(std::span<const Subject> subjects);

  WaitId wait(const WaitPoint& point, std::function<void()> wake) override;
  void cancel(const WaitPoint& point, WaitId wait) override;

 private:
  struct Watched {
    std::uint64_t last_change = 0;
    std::map<WaitId, std::function<void()>> waiters;
  };

  std::atomic<std::uint64_t> changes_ = 0;
  std::mutex mutex_;
  std::unordered_map<Subject, Watched> subjects_;
  WaitId last_id_ = 0;
};

}  // namespace keel::broker
