#include <limits>

#include "calls/calls.hpp"
#include "fields.hpp"
#include "receipt_handle.hpp"

namespace keel::rpc {
namespace {

constexpr int max_subscriptions = 4'096;

void set_exponential(v2::RetryPolicy& policy, TimeMs first_ms, TimeMs longest_ms,
                     std::int32_t multiplier = 2) {
  v2::ExponentialBackoff& backoff = *policy.mutable_exponential_backoff();
  set_ms(backoff.mutable_initial(), first_ms);
  set_ms(backoff.mutable_max(), longest_ms);
  backoff.set_multiplier(static_cast<float>(multiplier));
}

/// Spells an exponential policy out.
std::vector<TimeMs> each_delay_ms(const GroupRules& group) {
  if (group.multiplier == 0) return group.delays_ms;
  std::vector<TimeMs> delays{std::clamp<TimeMs>(group.delays_ms.front(), 1, longest_invisible_ms)};
  const TimeMs longest = std::min(group.delays_ms.back(), longest_invisible_ms);
  while (group.multiplier > 1 && delays.back() < longest) {
    delays.push_back(std::min(delays.back() * group.multiplier, longest));
  }
  return delays;
}

void complete_producer(const GrpcContext& context, v2::Settings& settings) {
  v2::Publishing& publishing = *settings.mutable_publishing();
  publishing.set_max_body_size(static_cast<std::int32_t>(context.max_body_bytes));
  publishing.set_validate_message_type(true);
  settings.mutable_backoff_policy()->set_max_attempts(3);
  set_exponential(*settings.mutable_backoff_policy(), 10, 1'000);
}

/// RocketMQ has one code for a lite consumer in an ordinary group, and for the reverse.
Status check_kind_of_group(const GroupRules& group, const v2::Settings& settings) {
  const std::string& name = settings.subscription().group().name();
  if (is_lite_consumer(settings) == group.lite_parent.empty()) {
    if (settings.subscription().subscriptions().empty() && group.lite_parent.empty()) return {};
    return Error{
        Cause::not_a_lite_group,
        group.lite_parent.empty()
            ? fmt::format("group \"{}\" is no lite group, or its topic is not of type LITE. Use a "
                          "new group and such a topic.",
                          name)
            : fmt::format(
                  "group \"{}\" reads only lite topics. Use a lite consumer, or another group.",
                  name)};
  }
  for (const v2::SubscriptionEntry& entry : settings.subscription().subscriptions()) {
    if (group.lite_parent.empty() || entry.topic().name() == group.lite_parent) continue;
    return Error{Cause::other_parent_topic,
                 fmt::format("group \"{}\" reads the lite topics of \"{}\". Bind to that topic, or "
                             "use another group.",
                             name, group.lite_parent)};
  }
  return {};
}

void complete_consumer(const GroupRules& group, bool is_node_client, v2::Settings& settings) {
  v2::Subscription& subscription = *settings.mutable_subscription();
  subscription.set_fifo(group.is_fifo);
  subscription.set_receive_batch_size(32);
  subscription.set_lite_subscription_quota(group.lite_quota);
  subscription.set_max_lite_topic_size(max_lite_topic_bytes);
  set_ms(subscription.mutable_long_polling_timeout(), 20'000);

  v2::RetryPolicy& policy = *settings.mutable_backoff_policy();
  policy.Clear();
  policy.set_max_attempts(
      std::min(group.max_retries, std::numeric_limits<std::int32_t>::max() - 1) + 1);
  // A client waits by changing the invisible time. Node follows only an exponential policy, and
  // Python only a list.
  const auto delay_ms = [](TimeMs level) { return std::min(level, longest_invisible_ms); };
  if (is_node_client) {
    return set_exponential(policy, delay_ms(group.delays_ms.front()),
                           delay_ms(group.delays_ms.back()),
                           group.multiplier == 0 ? 2 : group.multiplier);
  }
  for (const TimeMs level : each_delay_ms(group))
    set_ms(policy.mutable_customized_backoff()->add_next(), delay_ms(level));
}

}  // namespace

RpcStatus check_settings(const v2::Settings& settings) {
  for (const v2::Resource& topic : settings.publishing().topics()) {
    if (RpcStatus named = check_topic(topic); !named) return named;
  }
  if (settings.has_publishing()) return {};
  if (!settings.has_subscription()) {
    return {v2::BAD_REQUEST, "the settings have neither publishing nor subscription"};
  }
  if (settings.subscription().subscriptions_size() > max_subscriptions) {
    return {v2::BAD_REQUEST, "the client has over {} subscriptions. Spread them over more clients.",
            max_subscriptions};
  }
  for (const v2::SubscriptionEntry& entry : settings.subscription().subscriptions()) {
    if (RpcStatus named = check_topic(entry.topic()); !named) return named;
  }
  return check_group(settings.subscription().group());
}

Status complete_settings(GrpcContext& context, const Caller& caller, bool is_node_client,
                         v2::Settings& settings, Done<Status> done) {
  settings.mutable_metric()->set_on(false);
  if (settings.has_publishing()) {
    for (const v2::Resource& topic : settings.publishing().topics()) {
      if (const auto permit = context.gateway->permit_send(caller, topic.name()); !permit)
        return permit.error();
    }
    complete_producer(context, settings);
    done({});
    return {};
  }
  return context.gateway->describe_group(
      caller, to_role(settings),
      [is_node_client, &settings, done = std::move(done)](const Result<GroupRules>& rules) {
        if (!rules) return done(rules.error());
        if (Status fits = check_kind_of_group(*rules, settings); !fits)
          return done(std::move(fits));
        complete_consumer(*rules, is_node_client, settings);
        done({});
      });
}

}  // namespace keel::rpc
