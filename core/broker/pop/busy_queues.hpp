#pragma once

#include <absl/container/btree_set.h>

#include <mutex>
#include <vector>

#include "broker/state/rows.hpp"

namespace keel::broker {

/// The queues that a pop is reading now. The group's other pops go on to the next queue, instead of
/// reading the same messages and losing the race for the write lock.
///
/// Threading: any thread.
class BusyQueues {
 public:
  /// The queues of one pop. Destroying it frees them.
  class Claims {
   public:
    explicit Claims(BusyQueues& all) : all_(all) {}
    Claims(const Claims&) = delete;
    Claims& operator=(const Claims&) = delete;

    ~Claims() {
      if (own_.empty()) return;
      const std::scoped_lock lock{all_.mutex_};
      for (const GroupQueue reader : own_) all_.busy_.erase(reader);
    }

    /// False if another pop has the queue.
    bool claim(GroupQueue reader) {
      const std::scoped_lock lock{all_.mutex_};
      if (!all_.busy_.insert(reader).second) return false;
      own_.push_back(reader);
      return true;
    }

    /// Frees the queue that was claimed last.
    void release_last() {
      const std::scoped_lock lock{all_.mutex_};
      all_.busy_.erase(own_.back());
      own_.pop_back();
    }

   private:
    BusyQueues& all_;
    std::vector<GroupQueue> own_;
  };

 private:
  std::mutex mutex_;
  absl::btree_set<GroupQueue> busy_;
};

}  // namespace keel::broker
