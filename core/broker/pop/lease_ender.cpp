#include "broker/pop/lease_ender.hpp"

namespace keel::broker {
namespace {

LeasedMessage linked_before(const LeasedMessage& message, const Lease& lease) {
  return {message.reader, message.offset - lease.links.before};
}

LeasedMessage linked_after(const LeasedMessage& message, const Lease& lease) {
  return {message.reader, message.offset + lease.links.after};
}

}  // namespace

const Lease* LeaseEnder::find(const LeasedMessage& message) {
  const auto changed = changed_.find(message);
  if (changed == changed_.end()) return stored_.find(message);
  const std::optional<Lease>& lease = changed->second;
  return lease ? &*lease : nullptr;
}

std::optional<Lease> LeaseEnder::before(const LeasedMessage& message, const Lease& lease) {
  const Lease* found = lease.links.before == 0 ? nullptr : find(linked_before(message, lease));
  return found == nullptr ? std::nullopt : std::optional{*found};
}

std::optional<Lease> LeaseEnder::after(const LeasedMessage& message, const Lease& lease) {
  const Lease* found = lease.links.after == 0 ? nullptr : find(linked_after(message, lease));
  return found == nullptr ? std::nullopt : std::optional{*found};
}

void LeaseEnder::change(const LeasedMessage& message, const std::optional<Lease>& lease) {
  changed_[message] = lease;
  lease ? edits_.set(message, *lease) : edits_.end(message);
}

void LeaseEnder::acknowledge(const LeasedMessage& message, Lease lease) {
  if (!before(message, lease)) return remove(message, lease);
  lease.deliveries = 0;
  lease.visible_at = 0;
  lease.attempt = 0;
  change(message, lease);
}

void LeaseEnder::remove(LeasedMessage message, Lease lease) {
  if (lease.links == ReplyLinks{}) return edits_.end(message);
  std::optional<Lease> later = after(message, lease);
  change(message, std::nullopt);

  if (std::optional<Lease> earlier = before(message, lease)) {
    if (!later || earlier->links.after != lease.links.before) return;
    earlier->links.after = later->links.before = lease.links.before + lease.links.after;
    change(linked_before(message, lease), earlier);
    change(linked_after(message, lease), later);
    return;
  }
  for (; later && later->is_acknowledged(); later = after(message, lease)) {
    message = linked_after(message, lease);
    lease = *later;
    change(message, std::nullopt);
  }
}

}  // namespace keel::broker
