#pragma once

#include <absl/container/btree_map.h>

#include <optional>

#include "broker/log/leases.hpp"

namespace keel::broker {

/// Ends leases so that a message group always starts again from its first unacknowledged message.
///
/// Say one reply held 0, 1 and 2, and 1 and 2 are acknowledged. Their leases stay, with no
/// deliveries, and end together with that of 0. If 0 is delivered again instead, so are they.
///
/// Threading: inside one BrokerLog::write, and before `edits` are staged.
class LeaseEnder {
 public:
  LeaseEnder(const State& state, LeaseEdits& edits) : stored_(state), edits_(edits) {}

  /// The message's lease, with the changes so far. Valid until the next call.
  const Lease* find(const LeasedMessage& message);

  /// `lease` is a copy of what `find` gave.
  void acknowledge(const LeasedMessage& message, Lease lease);
  /// For a message that must not come again, whatever becomes of those before it.
  void remove(LeasedMessage message, Lease lease);

 private:
  /// Nothing if there is no such link, or that message has no lease any more.
  std::optional<Lease> before(const LeasedMessage& message, const Lease& lease);
  std::optional<Lease> after(const LeasedMessage& message, const Lease& lease);
  void change(const LeasedMessage& message, const std::optional<Lease>& lease);

  LeaseFinder stored_;
  LeaseEdits& edits_;
  /// Only leases that have links.
  absl::btree_map<LeasedMessage, std::optional<Lease>> changed_;
};

}  // namespace keel::broker
