#include "broker/pop/retry_handover.hpp"

#include <algorithm>
#include <keel/names.hpp>

#include "broker/log/leases.hpp"
#include "broker/log/subscriptions.hpp"
#include "broker/state/attempts.hpp"
#include "broker/state/edited_properties.hpp"
#include "broker/state/errors.hpp"
#include "common/broker_properties.hpp"

namespace keel::broker {

void RetryHandover::note_member(const ConsumerRole& role) {
  const bool pulls_retries =
      role.style != ConsumerStyle::pop && !role.broadcasting &&
      std::ranges::count(role.subscriptions, retry_topic(role.group), &Subscription::topic) != 0;
  if (!pulls_retries || !log_.is_open()) return;
  for (const Subscription& one : role.subscriptions) {
    if (find_due(role.group, one.topic).leases.empty()) continue;
    // After a failure, the next heartbeat tries again.
    std::ignore = workers_.run([this, group = role.group, one] {
      DueLeases due = find_due(group, one.topic);
      while (!due.leases.empty() && hand_over(group, one.filter, due)) {
        due = find_due(group, one.topic);
      }
    });
  }
}

RetryHandover::DueLeases RetryHandover::find_due(const std::string& group,
                                                 const std::string& topic) const {
  constexpr std::size_t max_leases = 256;
  const TimeMs now = log_.clock().now_ms();
  const auto state = log_.read();
  const std::optional<GroupQueue> first = state->find_reader(group, {topic, 0});
  if (!first || state->request_modes.get({group, topic}).pop) return {};
  const bool may_be_popped = !pop_filters_of(*state, topic_reader(*first)).empty();
  const LeasedMessage last{{first->group, first_lite_key(topic_of(first->queue))}};
  for (auto row = state->leases.from({*first}); row != state->leases.end() && row->first < last;
       row = state->leases.from({row->first.reader.next()})) {
    DueLeases due{row->first.reader, {}};
    if (state->cancelled_leases.find(due.reader) != nullptr) continue;
    // Pulls have taken the queue over, as after a change of mode that a last pop came too late for.
    const std::optional<Traffic::LastPull> pull = traffic_.last_pull(due.reader);
    if (may_be_popped && !(pull && pull->is_recent)) continue;
    // They go by offset, which keeps a message group in order.
    for (const auto& [start, run] : leases_of(*state, due.reader)) {
      if (run.lease.visible_at > now || due.leases.size() >= max_leases ||
          (may_be_popped && run.lease.deliveries == 0)) {
        break;
      }
      for (int i = 0; i < run.count; ++i) due.leases.push_back({start.offset + i, run.lease});
    }
    if (!due.leases.empty()) return due;
  }
  return {};
}

Result<std::optional<EncodedMessage>> RetryHandover::copy_of(const std::string& group,
                                                             const SharedFilter& filter,
                                                             GroupQueue reader,
                                                             const LeasedOffset& leased) {
  std::optional<EncodedMessage> copy;
  const std::string topic = retry_topic(group);
  const auto take = [&](Message message) {
    const bool is_retry = message.topic == topic;
    EditedProperties properties{message.properties, is_retry ? "" : property::retry_topic};
    message.properties = properties.add(property::retry_topic, message.topic).text();
    message.topic = topic;
    message.reconsume_times = add_attempts(message.reconsume_times, leased.lease.deliveries);
    copy.emplace(message);
    return true;
  };
  // As with a pull's own retries, a message that has failed comes again whatever the filter.
  const ScanRequest request{reader, leased.offset, leased.lease.deliveries > 0 ? nullptr : filter,
                            /*may_defer=*/false, 1};
  ReadBudget budget = ReadBudget::for_reply(1, 0);
  const Result<ScanResult> read = scanner_.scan(request, budget, take);
  if (!read && read.error().cause != Cause::not_found) return read.error();
  if (read && read->next == leased.offset) {
    return Error{Cause::unavailable, "the message is not committed yet"};
  }
  return copy;
}

Status RetryHandover::hand_over(const std::string& group, const FilterExpression& filter,
                                const DueLeases& due) {
  constexpr std::size_t max_bytes = std::size_t{1} << 20;
  const Result<SharedFilter> selector = filters_.find(filter);
  if (!selector) return selector.error();
  if (const auto ready = scanner_.await_compiled(*selector, false); !ready) return ready.error();

  std::vector<std::optional<EncodedMessage>> copies;
  for (std::size_t bytes = 0; copies.size() < due.leases.size() && bytes < max_bytes;) {
    auto copy = copy_of(group, *selector, due.reader, due.leases[copies.size()]);
    if (!copy) return copy.error();
    if (const auto& kept = copies.emplace_back(std::move(*copy))) bytes += kept->size();
  }

  const std::string topic = retry_topic(group);
  return log_.write_step([&](Writer& writer) -> Status {
    const State& state = writer.state();
    const Topic* retries = state.topics.find(topic);
    if (retries == nullptr || retries->config.read_queues == 0) return no_such_topic(topic);
    if (!state.has(due.reader)) return deleted_meanwhile();
    const GroupQueue target{due.reader.group, queue_key(retries->id, 0)};
    LeaseEdits edits;
    for (std::size_t i = 0; i < copies.size(); ++i) {
      const LeasedMessage message{due.reader, due.leases[i].offset};
      const Lease* lease = find_lease(state, message);
      if (lease == nullptr || *lease != due.leases[i].lease) {
        return Error{Cause::too_late, "the leases have changed"};
      }
      if (auto& copy = copies[i]) writer.add_message(target.queue, *copy);
      edits.end(message);
    }
    stage_retry_offset(writer, target, messages_.bounds(target.queue).start);
    edits.stage(writer);
    return {};
  });
}

}  // namespace keel::broker
