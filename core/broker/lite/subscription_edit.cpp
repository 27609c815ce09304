#include "broker/lite/subscription_edit.hpp"

#include <keel/names.hpp>

#include "broker/log/leases.hpp"
#include "broker/log/lite_moves.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/lite_index.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {

Status SubscriptionEdit::begin_step(const Writer& writer) {
  if (!writer.state().has(access.reader(0))) return deleted_meanwhile();
  const auto& counts = writer.state().lite_subscriptions.index().counts;
  const auto count = counts.find({access.group.id, change.client_id});
  held = count == counts.end() ? 0 : count->second;
  lease_rows_left = rows_per_step;
  return {};
}

bool SubscriptionEdit::is_set(const char* attribute) const {
  return attribute_of(access.group.config, attribute) == "true";
}

std::vector<std::string> SubscriptionEdit::rivals(const State& state,
                                                  const std::string& name) const {
  std::vector<std::string> others;
  if (attribute_of(access.group.config, lite_attribute::model) != "Exclusive") return others;
  state.lite_subscriptions.index().for_each(name, access.group.id,
                                            [&](GroupId, const std::string& id) {
                                              if (id != change.client_id) others.push_back(id);
                                            });
  return others;
}

Status SubscriptionEdit::add(Writer& writer, const std::string& name) {
  const State& state = writer.state();
  const std::vector<std::string> holders = rivals(state, name);
  if (!holders.empty() && change.action == LiteChange::Action::replace) {
    // The member has missed the notice that it lost this lite topic.
    notices.emplace_back(change.client_id, name);
    return {};
  }

  const LiteSubscription subscription{access.group.id, change.client_id, name};
  if (state.lite_subscriptions.find(subscription) == nullptr) {
    const std::int32_t quota = lite_quota(attribute_of(access.group.config, lite_attribute::quota));
    if (++held > quota) return over_lite_quota(change.group, quota);
    if (Status room = writer.check_memory("subscribe to a lite topic"); !room) return room;
    writer.put(state.lite_subscriptions, subscription, {});
  }
  for (const std::string& holder : holders) {
    writer.erase(state.lite_subscriptions, {access.group.id, holder, name});
    notices.emplace_back(holder, name);
  }

  LiteSeek seek = change.action == LiteChange::Action::add ? change.seek : LiteSeek{};
  if (seek.to == LiteSeek::To::nowhere && !holders.empty() &&
      is_set(lite_attribute::rewinds_on_eviction)) {
    seek.to = LiteSeek::To::first;
  }
  place(writer, name, seek);
  const Topic* retries = state.topics.find(retry_topic(change.group));
  for (const TopicId topic : {access.topic, retries == nullptr ? 0 : retries->id}) {
    if (const auto queue = find_lite_queue(state, topic, name)) subscribed_queues.push_back(*queue);
  }
  return {};
}

Status SubscriptionEdit::remove(Writer& writer, const std::string& name) {
  const LiteSubscription subscription{access.group.id, change.client_id, name};
  if (writer.state().lite_subscriptions.find(subscription) == nullptr) return {};
  writer.erase(writer.state().lite_subscriptions, subscription);
  if (change.action == LiteChange::Action::remove &&
      is_set(lite_attribute::rewinds_on_unsubscribe)) {
    place(writer, name, {LiteSeek::To::first});
  }
  return {};
}

void SubscriptionEdit::place(Writer& writer, const std::string& name, LiteSeek seek) {
  const State& state = writer.state();
  const std::optional<QueueKey> queue = find_lite_queue(state, access.topic, name);
  if (!queue) return;
  const GroupQueue reader{access.group.id, *queue};
  if (seek.to == LiteSeek::To::nowhere && state.offsets.find(reader) != nullptr) return;
  const auto [start, end] = messages.bounds(*queue);
  stage_lite_move(writer, reader, std::clamp(target(state, reader, seek), start, end),
                  lease_rows_left);
}

QueueOffset SubscriptionEdit::target(const State& state, GroupQueue reader, LiteSeek seek) const {
  const QueueOffset position = first_leased(state, reader).value_or(lite_position(state, reader));
  switch (seek.to) {
    case LiteSeek::To::first:
      return 0;
    case LiteSeek::To::last:
      return max_offset;
    case LiteSeek::To::offset:
      return seek.value;
    case LiteSeek::To::back:
      return position - std::clamp<QueueOffset>(seek.value, 0, position);
    case LiteSeek::To::time:
      return first_lite_offset_from(state, reader.queue, [&](QueueKey parent) {
        const auto found = offsets_at_time.find(queue_id_of(parent));
        return found == offsets_at_time.end() ? 0 : found->second;
      });
    default:
      return position;
  }
}

}  // namespace keel::broker
