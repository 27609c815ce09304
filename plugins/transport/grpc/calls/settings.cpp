#include <keel/services/deferring.hpp>
#include <keel/services/producing.hpp>
#include <limits>

#include "calls/calls.hpp"
#include "receipt_handle.hpp"

namespace keel::rpc {
namespace {

void set_exponential(v2::RetryPolicy& policy, TimeMs first_ms, TimeMs longest_ms) {
  v2::ExponentialBackoff& backoff = *policy.mutable_exponential_backoff();
  set_ms(backoff.mutable_initial(), first_ms);
  set_ms(backoff.mutable_max(), longest_ms);
  backoff.set_multiplier(2);
}

Verdict complete_producer(const Site& site, v2::Settings& settings) {
  v2::Publishing& publishing = *settings.mutable_publishing();
  for (const v2::Resource& topic : publishing.topics()) {
    if (Verdict named = check_topic(topic); !named) return named;
  }
  publishing.set_max_body_size(static_cast<std::int32_t>(site.broker.producing.max_body_bytes()));
  publishing.set_validate_message_type(true);
  settings.mutable_backoff_policy()->set_max_attempts(3);
  set_exponential(*settings.mutable_backoff_policy(), 10, 1'000);
  return {};
}

Verdict complete_consumer(const Site& site, bool is_node_client, v2::Settings& settings) {
  v2::Subscription& subscription = *settings.mutable_subscription();
  if (Verdict named = check_group(subscription.group()); !named) return named;
  for (const v2::SubscriptionEntry& entry : subscription.subscriptions()) {
    if (Verdict named = check_topic(entry.topic()); !named) return named;
    if (Verdict valid = site.broker.membership.check_filter(to_filter(entry.expression()));
        !valid) {
      return valid;
    }
  }
  const GroupConfig group =
      site.broker.catalog.find_group(subscription.group().name()).value_or(GroupConfig{});
  subscription.set_fifo(group.ordered);
  subscription.set_receive_batch_size(32);
  set_ms(subscription.mutable_long_polling_timeout(), 20'000);

  v2::RetryPolicy& policy = *settings.mutable_backoff_policy();
  policy.Clear();
  policy.set_max_attempts(
      std::min(group.max_retries, std::numeric_limits<std::int32_t>::max() - 1) + 1);
  // A client waits by changing the invisible time. Node follows only an exponential policy, and
  // Python only a list.
  const auto delay_ms = [](TimeMs level) { return std::min(level, longest_invisible_ms); };
  const std::span<const TimeMs> levels = site.broker.retrying.delay_levels_ms();
  if (is_node_client) {
    set_exponential(policy, delay_ms(levels.front()), delay_ms(levels.back()));
    return {};
  }
  for (const TimeMs level : levels)
    set_ms(policy.mutable_customized_backoff()->add_next(), delay_ms(level));
  return {};
}

}  // namespace

Verdict complete_settings(const Site& site, bool is_node_client, v2::Settings& settings) {
  if (settings.client_type() == v2::LITE_PUSH_CONSUMER ||
      settings.client_type() == v2::LITE_SIMPLE_CONSUMER) {
    return {v2::UNSUPPORTED, "lite topics are not supported. Use a push or simple consumer."};
  }
  settings.mutable_metric()->set_on(false);
  if (settings.has_publishing()) return complete_producer(site, settings);
  if (settings.has_subscription()) return complete_consumer(site, is_node_client, settings);
  return {v2::BAD_REQUEST, "the settings have neither publishing nor subscription"};
}

}  // namespace keel::rpc
