#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "common/copier.hpp"

namespace keel::replication {

/// The leader that a replica is to follow.
struct Lead {
  Address address;
  /// If set, a leader of any other epoch is refused.
  std::optional<Epoch> epoch = {};

  bool operator==(const Lead&) const = default;
};

/// Keeps a link to one leader, on a thread of its own, and dials again whenever it fails.
///
/// Ownership: once it is destroyed, that leader gets no more confirmations.
class Follower {
 public:
  Follower(Site& site, Copier& copier, Lead lead);

  const Lead& lead() const { return lead_; }
  bool is_linked() const { return is_linked_.load(); }

 private:
  void run(const std::stop_token& stop);
  Status follow(const std::stop_token& stop);
  Status lend_log(Link& link) const;

  Site& site_;
  Copier& copier_;
  const Lead lead_;
  Complaints complaints_;
  std::atomic<bool> is_linked_ = false;
  std::jthread thread_;
};

}  // namespace keel::replication
