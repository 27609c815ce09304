// What the replicas of one broker keep in etcd, as JSON, under /keel/CLUSTER/NAME/:
//
//   state      the Roster
//   leader     who leads, and where it listens; ends with that replica's lease
//   nodes/ID   a Ballot; ends with that replica's lease
//
// Every change is a compare-and-swap.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "failover/election.hpp"
#include "failover/etcd.hpp"

namespace keel::replication {

struct Incumbent {
  std::uint32_t id = 0;
  Address address;
  Epoch epoch = 0;
  /// It holds this process's present lease.
  bool is_self = false;
};

/// All of it, as it was at one moment.
struct View {
  Roster roster;
  std::optional<Incumbent> leader;
  Ballots ballots;
  /// Whether the ballot under this replica's id is this process's.
  bool has_own_ballot = false;
};

/// Threading: one caller at a time.
class Registry {
 public:
  Registry(std::vector<Address> etcd, const std::string& group, std::uint32_t id, Duration lease);

  /// Keeps the lease alive, or takes a new one if it has run out.
  Status renew();
  /// Gives the lease up, and with it the ballot and any leadership.
  Status leave();

  Result<View> read();

  /// Each fails with `too_late` if what `view` shows has changed in a way that matters.
  Status cast(const View& view, const Ballot& ballot);
  Status claim(const View& view, const Claim& claim, const Address& address);
  Status record(const View& view, const Members& in_sync);

 private:
  std::string ballot_key() const { return prefix_ + "nodes/" + std::to_string(id_); }

  Etcd etcd_;
  const std::string prefix_;
  const std::uint32_t id_;
  const Duration lease_time_;
  /// Zero if there is none.
  std::int64_t lease_ = 0;
};

}  // namespace keel::replication
