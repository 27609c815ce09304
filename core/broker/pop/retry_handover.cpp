#include "broker/pop/retry_handover.hpp"

#include <algorithm>
#include <keel/names.hpp>

#include "broker/log/leases.hpp"
#include "broker/state/attempts.hpp"

namespace keel::broker {

void RetryHandover::note_member(const ConsumerRole& role) {
  const bool pulls_retries =
      role.style != ConsumerStyle::pop &&
      std::ranges::count(role.subscriptions, retry_topic(role.group), &Subscription::topic) != 0;
  if (!pulls_retries || !log_.is_open() || find_due(role.group).leases.empty()) return;
  // After a failure, the next heartbeat tries again.
  std::ignore = workers_.run([this, group = role.group] {
    DueLeases due = find_due(group);
    while (!due.leases.empty() && hand_over(due)) due = find_due(group);
  });
}

RetryHandover::DueLeases RetryHandover::find_due(const std::string& group) const {
  constexpr std::size_t max_leases = 256;
  const TimeMs now = log_.clock().now_ms();
  const auto state = log_.read();
  const std::optional<GroupQueue> first = state->find_reader(group, {retry_topic(group), 0});
  if (!first) return {};
  const LeasedMessage last{{first->group, whole_topic(topic_of(first->queue))}};
  for (auto row = state->leases.from({*first}); row != state->leases.end() && row->first < last;
       row = state->leases.from({row->first.reader.next()})) {
    DueLeases due{row->first.reader, {}};
    if (state->cancelled_leases.find(due.reader) != nullptr) continue;
    for (const auto& [end, nothing] : lease_ends_of(*state, due.reader)) {
      if (end.visible_at > now || due.leases.size() >= max_leases) break;
      const LeaseRun run = state->leases.get({due.reader, end.offset});
      for (int i = 0; i < run.count; ++i) due.leases.push_back({end.offset + i, run.lease});
    }
    if (!due.leases.empty()) return due;
  }
  return {};
}

Status RetryHandover::hand_over(const DueLeases& due) {
  constexpr std::size_t max_bytes = std::size_t{1} << 20;
  // There is no copy of a message that retention has removed.
  std::vector<std::optional<EncodedMessage>> copies;
  for (std::size_t bytes = 0; copies.size() < due.leases.size() && bytes < max_bytes;) {
    const LeasedOffset& leased = due.leases[copies.size()];
    std::optional<EncodedMessage>& copy = copies.emplace_back();
    Status read = messages_.read_one(due.reader.queue, leased.offset, [&](Message message) {
      message.reconsume_times = add_attempts(message.reconsume_times, leased.lease.deliveries);
      bytes += copy.emplace(message).size();
    });
    if (!read && read.error().cause != Cause::not_found) return read;
  }

  return log_.write_step([&](Writer& writer) -> Status {
    LeaseEdits edits;
    bool has_found_any = false;
    for (std::size_t i = 0; i < copies.size(); ++i) {
      const LeasedMessage message{due.reader, due.leases[i].offset};
      const Lease* lease = find_lease(writer.state(), message);
      if (lease == nullptr || *lease != due.leases[i].lease) continue;
      if (auto& copy = copies[i]) writer.add_message(due.reader.queue, *copy);
      edits.end(message);
      has_found_any = true;
    }
    if (!has_found_any || !writer.state().has(due.reader)) {
      return Error{Cause::too_late, "the leases have changed"};
    }
    edits.stage(writer);
    return {};
  });
}

}  // namespace keel::broker
