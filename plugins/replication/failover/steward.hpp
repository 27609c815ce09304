#pragma once

#include <optional>
#include <thread>

#include "common/replica.hpp"
#include "failover/registry.hpp"

namespace keel::replication {

/// Looks at etcd a few times a second, on a thread of its own, and makes the replica what it shows.
///
/// No timing here guards any data: a leader commits only what every member has confirmed, and a
/// member stops confirming before it stands. The lease only decides when to try another leader.
///
/// Ownership: destroying it closes the replica, and hands over any leadership.
class Steward {
 public:
  /// Other replicas reach this one at `address`.
  Steward(Replica& replica, std::vector<Address> etcd, Address address, Duration lease);
  ~Steward();

 private:
  void run(const std::stop_token& stop);
  Status step();
  Status govern(const View& view, Epoch epoch);
  Status obey(const View& view, const Incumbent& leader);
  Status campaign(View view);
  Status cast(const View& view, const Ballot& ballot);
  Status resign(std::string_view reason);
  bool is_fit() const;
  /// How long this leader has been refusing sends.
  Clock::duration time_in_trouble();

  Replica& replica_;
  Site& site_;
  Registry registry_;
  const Address address_;
  const Duration lease_;

  /// Made, and not yet acted on. Its outcome may be unknown.
  std::optional<Claim> claim_;
  Moment renewed_at_;
  Moment sound_at_;
  /// In this term.
  bool has_been_sound_ = false;
  /// After resigning, it lets the others go first.
  Moment abstains_until_;
  std::jthread thread_;
};

}  // namespace keel::replication
