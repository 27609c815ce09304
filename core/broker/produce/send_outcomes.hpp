#pragma once

#include <keel/services/producing.hpp>
#include <vector>

#include "broker/log/writer.hpp"

namespace keel::broker {

/// One outcome for each message of a send. A staged message is one record, settled by its flush.
class SendOutcomes {
 public:
  explicit SendOutcomes(std::size_t count) { all_.reserve(count); }

  void refuse(std::size_t count, const Error& error) { all_.insert(all_.end(), count, error); }
  void staged(Receipt receipt) { all_.emplace_back(std::move(receipt)); }

  /// Call it before anything else that flushes, or the placements so far are lost.
  void flush(Writer& writer) {
    const Status flushed = writer.flush();
    const Placement* placement = writer.placements().data();
    for (; settled_ < all_.size(); ++settled_) {
      Result<Receipt>& outcome = all_[settled_];
      if (!outcome) continue;
      if (!flushed) {
        outcome = flushed.error();
        continue;
      }
      outcome->offset = placement->offset;
      outcome->position = placement->position;
      ++placement;
      end_ = writer.end();
    }
  }

  /// Where the last stored message's append ended; zero if none was stored.
  Position end() const { return end_; }
  std::vector<Result<Receipt>> take() { return std::move(all_); }

 private:
  std::vector<Result<Receipt>> all_;
  std::size_t settled_ = 0;
  Position end_ = 0;
};

}  // namespace keel::broker
