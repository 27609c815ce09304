// The node's settings and plugins, and the proxies in front of it.

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <cstring>
#include <keel/names.hpp>
#include <keel/services/catalog.hpp>
#include <keel/services/deferring.hpp>
#include <keel/services/inspecting.hpp>
#include <keel/services/inventory.hpp>
#include <keel/services/producing.hpp>
#include <keel/services/routing.hpp>

#include "common/java_properties.hpp"
#include "common/system_topics.hpp"
#include "handlers/common.hpp"
#include "remoting/requests/nodes.hpp"

namespace keel::remoting {
namespace {

constexpr std::string_view creates_topics_key = "autoCreateTopicEnable";
constexpr std::string_view creates_groups_key = "autoCreateSubscriptionGroup";
constexpr std::string_view permissions_key = "brokerPermission";

std::string delay_levels_text(const Deferring& deferring) {
  std::string text;
  for (const TimeMs delay : deferring.delay_levels_ms()) {
    text += fmt::format("{}{}s", text.empty() ? "" : " ", static_cast<double>(delay) / 1'000);
  }
  return text;
}

/// RocketMQ's names where there are any, and then every plugin's settings under Keel's.
Status broker_config(Call& call) {
  const BrokerServices& broker = call.broker();
  const auto plugins = call.context.inventory.plugins(call.caller());
  if (!plugins) return plugins.error();
  const Result<AutoCreation> auto_creation = broker.catalog.auto_creation(call.caller());
  if (!auto_creation) return auto_creation.error();
  const Result<std::int32_t> permissions = broker.catalog.permissions(call.caller());
  if (!permissions) return permissions.error();
  std::string text;
  const auto add = [&](std::string_view key, const auto& value) {
    append_java_property(text, key, fmt::format("{}", value));
  };
  add("brokerName", broker.catalog.identity().name);
  add("brokerClusterName", broker.catalog.identity().cluster);
  add("brokerId", call.context.routing.own_role().value_or(OwnRole{}).id);
  add("listenPort", call.context.store_host.port);
  add("namesrvAddr", call.context.inventory.name_servers());
  add(creates_topics_key, auto_creation->topics);
  add(creates_groups_key, auto_creation->groups);
  add(permissions_key, *permissions);
  add("maxTransferCountOnMessageInMemory", call.context.max_pull_messages);
  add("maxMessageSize", broker.producing.max_body_bytes());
  add("messageDelayLevel", delay_levels_text(broker.deferring));
  for (const LoadedPlugin& plugin : *plugins) {
    for (const auto& [key, value] : plugin.settings) {
      add(fmt::format("{}.{}.{}", plugin.kind, plugin.name, key), value);
    }
  }
  call.reply().field("version", KEEL_VERSION).finish(text);
  return {};
}

Status update_permissions(Call& call, std::string_view text, bool is_alone) {
  const std::optional<std::int32_t> wanted = parse_scalar<std::int32_t>(text);
  if (!wanted || !is_alone) {
    return Error{Cause::invalid_argument,
                 fmt::format("{} must be a number such as 4 or 6, in a request of its own.",
                             permissions_key)};
  }
  const auto answer = [wanted = *wanted](const Responder& to, const Status& changed) {
    if (changed) to.context.host.info(fmt::format("{} is now {}", permissions_key, wanted));
    return to.acknowledge(changed);
  };
  call.broker().catalog.set_permissions(call.caller(), *wanted, call.on_outcome(answer));
  return {};
}

Status update_broker_config(Call& call) {
  Catalog& catalog = call.broker().catalog;
  // A caller who may not see the settings is refused below, with the name of the missing right.
  const Result<AutoCreation> known = catalog.auto_creation(call.caller());
  AutoCreation wanted = known ? *known : AutoCreation{};
  const auto changes = read_java_properties(call.request.body);
  for (const auto& [key, value] : changes) {
    if (key == permissions_key) return update_permissions(call, value, changes.size() == 1);
    if (key != creates_topics_key && key != creates_groups_key) {
      return Error{
          Cause::forbidden,
          fmt::format("\"{:.200}\" cannot be changed over the network; only {}, {} and {} can. "
                      "Change the broker's file.",
                      key, permissions_key, creates_topics_key, creates_groups_key)};
    }
    const std::optional<bool> is_on = parse_scalar<bool>(value);
    if (!is_on) return Error{Cause::invalid_argument, key + " must be true or false."};
    (key == creates_topics_key ? wanted.topics : wanted.groups) = *is_on;
  }
  const auto answer = [wanted](const Responder& to, const Status& changed) {
    if (!changed) return changed;
    to.context.host.info(fmt::format("until the next start, {} is {} and {} is {}",
                                     creates_topics_key, wanted.topics, creates_groups_key,
                                     wanted.groups));
    return to.acknowledge();
  };
  catalog.set_auto_creation(call.caller(), wanted, call.on_outcome(answer));
  return {};
}

Status broker_system_topics(Call& call) {
  const auto answer = [](const Responder& to, const Page<TopicConfig>& topics) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.key("topicList").begin_array();
      for (const auto& [name, config] : topics.entries) {
        if (is_system_topic(name, to.broker().catalog.identity())) json.value(name);
      }
      json.end_array();
    });
  };
  call.broker().inspecting.topics(call.caller(), 0, std::numeric_limits<std::size_t>::max(),
                                  call.on_value(answer));
  return {};
}

Status list_plugins(Call& call) {
  const auto plugins = call.context.inventory.plugins(call.caller());
  if (!plugins) return plugins.error();
  const auto counts = call.context.inventory.counts(call.caller());
  if (!counts) return counts.error();
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("plugins").begin_array();
    for (const LoadedPlugin& plugin : *plugins) {
      json.begin_object()
          .member("kind", plugin.kind)
          .member("name", plugin.name)
          .member("version", plugin.version)
          .member("summary", plugin.summary)
          .member("library", plugin.library)
          .member("aliases", plugin.aliases)
          .member("fault", plugin.fault);
      const std::string title = plugin.kind + "." + plugin.name;
      json.key("counts").begin_object();
      for (const Count& count : *counts) {
        if (count.owner == title) json.member(count.name, count.value);
      }
      json.end_object().key("settings").begin_object();
      for (const auto& [key, value] : plugin.settings) json.member(key, value);
      json.end_object().end_object();
    }
    json.end_array();
  });
}

Status proxy_for(Call& call, const requests::ProxyFor& request) {
  if (Status allowed = check_is_node(call); !allowed) return allowed;
  std::string ip;
  absl::Base64Unescape(std::string{request.ip}, &ip);
  IpEndpoint client;
  client.port = request.port;
  client.is_v6 = ip.size() == client.ip.size();
  if (ip.size() != client.ip_bytes().size())
    return Error{Cause::invalid_argument, "ip must be 4 or 16 bytes in Base64."};
  std::memcpy(client.ip.data(), ip.data(), ip.size());
  call.peer.is_proxied = true;
  call.peer.certificate_name = std::string{request.certificate_name};
  call.peer.stand_for(client, request.is_encrypted);
  return call.acknowledge();
}

}  // namespace

void add_node_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::broker_config, broker_config);
  dispatcher.on(RequestCode::update_broker_config, update_broker_config);
  dispatcher.on(RequestCode::broker_system_topics, broker_system_topics);
  dispatcher.on(RequestCode::keel_plugins, list_plugins);
  dispatcher.on<proxy_for>();
}

}  // namespace keel::remoting
