#include "streamless_consumers.hpp"

#include <absl/hash/hash.h>

#include <algorithm>

#include "context.hpp"
#include "fields.hpp"

namespace keel::rpc {

bool StreamlessConsumers::is_news(const ReadPermit& permit) {
  constexpr std::size_t max_recent = 1'000'000;
  const std::size_t hash = absl::HashOf(permit.caller().client_id, permit.group(), permit.topic());
  const std::scoped_lock lock{mutex_};
  return recent_.size() < max_recent && recent_.insert(hash).second;
}

void StreamlessConsumers::add(const ReadPermit& permit, const ClientInfo& client,
                              const FilterExpression& filter) {
  const Key key{permit.caller().client_id, permit.group()};
  const std::size_t bytes = 2'048 + (2 * (key.first.size() + filter.text.size()));
  if (context_.streams.contains(key.first) || !context_.memory.check_room(bytes, "a member"))
    return;
  Consumer& consumer = consumers_[key];
  consumer.caller = permit.caller();
  consumer.member.client_id = key.first;
  consumer.member.client = client;
  ConsumerRole& role = consumer.member.role;
  if (role.subscriptions.empty()) role = popping_role(permit.group());
  const auto known = std::ranges::find(role.subscriptions, permit.topic(), &Subscription::topic);
  const auto index = known - role.subscriptions.begin();
  if (known == role.subscriptions.end()) {
    role.subscriptions.push_back({permit.topic()});
    consumer.memory.emplace_back();
  }
  role.subscriptions[index].filter = filter;
  consumer.memory[index] = context_.memory.hold(bytes);
  renew(key, consumer);
}

void StreamlessConsumers::heard_from(const std::string& client_id) {
  constexpr TimeMs renewal_interval_ms = 30'000;
  for (auto entry = consumers_.lower_bound({client_id, {}});
       entry != consumers_.end() && entry->first.first == client_id; ++entry) {
    if (context_.host.steady_ms() - entry->second.renewed_at >= renewal_interval_ms)
      renew(entry->first, entry->second);
  }
}

void StreamlessConsumers::forget(const std::string& client_id) {
  auto entry = consumers_.lower_bound({client_id, {}});
  while (entry != consumers_.end() && entry->first.first == client_id) entry = drop(entry);
}

void StreamlessConsumers::sweep_later() {
  context_.loop.post_after(std::chrono::seconds{15}, [this] {
    constexpr TimeMs longest_silence_ms = 60'000;
    const TimeMs oldest = context_.host.steady_ms() - longest_silence_ms;
    for (auto entry = consumers_.begin(); entry != consumers_.end();)
      entry = entry->second.renewed_at < oldest ? drop(entry) : std::next(entry);
    const std::scoped_lock lock{mutex_};
    recent_.clear();
    sweep_later();
  });
}

// The group is described first, because listing a member would create it with no order.
void StreamlessConsumers::renew(const Key& key, Consumer& consumer) {
  consumer.renewed_at = context_.host.steady_ms();
  std::ignore = context_.gateway->describe_group(consumer.caller, consumer.member.role,
                                                 [this, key](const Result<GroupRules>& described) {
                                                   if (described)
                                                     context_.loop.post([this, key] { list(key); });
                                                 });
}

void StreamlessConsumers::list(const Key& key) {
  const auto found = consumers_.find(key);
  if (found == consumers_.end()) return;
  Consumer& consumer = found->second;
  context_.gateway->list_member(consumer.caller, consumer.member_key, consumer.member);
  if (context_.broker == nullptr) return;
  consumer.membership.emplace(context_, consumer.caller, consumer.member.client,
                              consumer.member.role);
}

StreamlessConsumers::Consumers::iterator StreamlessConsumers::drop(Consumers::iterator consumer) {
  context_.gateway->unlist_member(consumer->second.member_key);
  return consumers_.erase(consumer);
}

}  // namespace keel::rpc
