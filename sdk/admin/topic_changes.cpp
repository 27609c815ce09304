#include "admin/topic_changes.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <array>
#include <keel/names.hpp>
#include <keel/services/catalog.hpp>
#include <set>
#include <thread>

#include "admin/attributes.hpp"
#include "admin/force.hpp"
#include "admin/groups.hpp"
#include "admin/progress.hpp"
#include "admin/setting_values.hpp"
#include "admin/topics.hpp"
#include "common/limits.hpp"
#include "remoting/requests/backlogs.hpp"
#include "remoting/requests/name_server.hpp"

namespace keel::admin {
namespace {

using ByBroker = std::vector<std::pair<Broker, TopicConfig>>;

Status check_values(const TopicChange& change) {
  if (Status valid = client::check_name("topic", change.name); !valid) return valid;
  for (const std::int32_t count : {change.queues.value_or(1), change.write_queues.value_or(1)}) {
    Status valid = client::check_range("the number of queues", count, 1, max_queues_per_topic);
    if (!valid) return valid;
  }
  return change.type.empty() ? Status{}
                             : check_word("the message type", change.type, message_type_words);
}

Result<std::vector<Broker>> narrow(Result<std::vector<Broker>> brokers, const TopicChange& change) {
  if (!brokers) return brokers;
  std::erase_if(*brokers, [&](const Broker& broker) {
    return (!change.broker.empty() && broker.name != change.broker) ||
           (!change.cluster.empty() && broker.cluster != change.cluster);
  });
  if (!brokers->empty()) return brokers;
  return Error{Cause::not_found,
               fmt::format("no broker for topic \"{}\" matches \"{}\". See `keel cluster status`.",
                           change.name, change.broker.empty() ? change.cluster : change.broker)};
}

TopicConfig changed(TopicConfig config, const TopicChange& change) {
  const bool is_draining = config.write_queues < config.read_queues;
  if (change.queues) {
    config.read_queues = *change.queues;
    config.write_queues =
        is_draining ? std::min(config.write_queues, *change.queues) : *change.queues;
  }
  config.write_queues = change.write_queues.value_or(config.write_queues);
  config.permissions = change.permissions.value_or(config.permissions);
  if (!change.type.empty() && message_type_json(config) != change.type) {
    config.attributes[message_type_attribute] = absl::AsciiStrToUpper(change.type);
  }
  change_topic_retention(config.attributes, change.retention);
  return config;
}

/// Only what changes is sent, so that it cannot undo another operator's change.
std::string attribute_edits(const TopicChange& change, const TopicStep& step) {
  std::vector<std::string> edits;
  const std::string type = change.type.empty()
                               ? std::string{attribute_of(step.after, message_type_attribute)}
                               : absl::AsciiStrToUpper(change.type);
  if (!change.type.empty() || type != attribute_of(step.before, message_type_attribute))
    edits.push_back(fmt::format("+{}={}", message_type_attribute, type));
  for (const auto& [name, value] : retention_attributes(step.before.attributes)) {
    if (!step.after.attributes.contains(name)) edits.push_back("-" + name);
  }
  for (const auto& [name, value] : retention_attributes(step.after.attributes)) {
    if (attribute_of(step.before, name.c_str()) != value)
      edits.push_back(fmt::format("+{}={}", name, value));
  }
  return fmt::format("{}", fmt::join(edits, ","));
}

/// The topic's attributes on each broker group that has it.
Result<std::vector<Attributes>> attributes_everywhere(Cluster& cluster, const std::string& name) {
  std::vector<Attributes> all;
  const auto brokers = cluster.brokers_of(name, Replica::master_or_slave);
  if (!brokers && brokers.error().cause == Cause::no_such_topic) return all;
  if (!brokers) return brokers.error();
  for (const Broker& broker : *brokers) {
    const auto config = topic_config_on(cluster, broker, name);
    if (!config) return config.error();
    if (config->has_value()) all.push_back((*config)->attributes);
  }
  return all;
}

/// A broker group that gained the topic without its retention would delete its share early.
Result<TopicConfig> new_config(Cluster& cluster, const TopicChange& change) {
  auto holders = attributes_everywhere(cluster, change.name);
  const bool uses_model = holders && holders->empty() && !change.retention_model.empty();
  if (uses_model) holders = attributes_everywhere(cluster, change.retention_model);
  if (!holders) return holders.error();
  for (Attributes& holder : *holders) change_topic_retention(holder, change.retention);
  Result<Attributes> shared = shared_retention(
      *holders, fmt::format("topic \"{}\"", uses_model ? change.retention_model : change.name));
  if (!shared) return shared.error();
  // Without its type, the topic would take on one broker group what it refuses on the others.
  for (const Attributes& holder : uses_model ? std::vector<Attributes>{} : *holders) {
    if (const auto type = holder.find(message_type_attribute); type != holder.end())
      shared->insert(*type);
  }
  return changed({.attributes = std::move(*shared)}, change);
}

bool is_routed(const client::Route& route, const ByBroker& configs) {
  return std::ranges::all_of(configs, [&](const auto& entry) {
    return std::ranges::any_of(route.parts, [&](const RoutePart& part) {
      return part.brokers.identity.name == entry.first.name &&
             part.read_queues == entry.second.read_queues &&
             part.write_queues == entry.second.write_queues;
    });
  });
}

/// A broker tells its name servers after it has answered, and a script's next line must not race
/// it.
Status await_route(Cluster& cluster, const std::string& name, const ByBroker& configs) {
  const auto deadline = client::Clock::now() + cluster.connection().timeout;
  for (client::Duration pause{1}; client::Clock::now() < deadline;
       pause += pause / 2 + client::Duration{1}) {
    const Result<client::RoutePtr> route = cluster.routes().fetch(name);
    if (route && is_routed(**route, configs)) return {};
    std::this_thread::sleep_for(pause);
  }
  return Error{Cause::unavailable,
               fmt::format("the brokers have topic \"{}\", but the name server at {} does not show "
                           "it so yet. Check again with `keel topic describe`.",
                           name, cluster.connection().nameservers)};
}

ByBroker new_configs_of(const std::vector<TopicStep>& steps) {
  ByBroker configs;
  for (const TopicStep& step : steps) configs.emplace_back(step.broker, step.after);
  return configs;
}

bool changes_keel_retention(const TopicStep& step) {
  return std::ranges::any_of(
      std::array{retention_attribute::time, retention_attribute::size}, [&](const char* name) {
        return attribute_of(step.before, name) != attribute_of(step.after, name);
      });
}

Result<Json> put_topic(Cluster& cluster, const TopicChange& change, std::vector<TopicStep> steps,
                       bool may_shorten) {
  const ByBroker configs = new_configs_of(steps);
  for (const auto& [broker, config] : configs) {
    if (config.write_queues <= config.read_queues) continue;
    return Error{
        Cause::invalid_argument,
        fmt::format("nobody could read {} of the {} write queues of topic \"{}\". Raise the number "
                    "of queues too.",
                    config.write_queues - config.read_queues, config.write_queues, change.name)};
  }
  if (!steps.empty() &&
      (change.retention.is_set() || std::ranges::any_of(steps, changes_keel_retention))) {
    const Result<std::size_t> first =
        check_retention_steps(cluster, change.name, steps, may_shorten);
    if (!first) return first.error();
    std::swap(steps.front(), steps.at(*first));
  }
  Json brokers = Json::array();
  for (const TopicStep& step : steps) {
    const std::string edits = attribute_edits(change, step);
    requests::UpdateTopic request{change.name,
                                  step.after.read_queues,
                                  step.after.write_queues,
                                  step.after.permissions,
                                  step.after.ordered,
                                  edits};
    request.has_strict_type = !change.type.empty();
    const Status put = cluster.change(step.broker, request);
    if (!put)
      return steps.size() == 1 ? put.error() : stopped_at(step.broker, put.error(), brokers);
    brokers.push_back(step.broker.name);
  }
  if (const Status routed = await_route(cluster, change.name, configs); !routed)
    return routed.error();
  return Json{{"topic", change.name}, {"brokers", brokers}};
}

/// An earlier attempt may have stored the topic without its replicas. A broker answers this repeat
/// only once they have it.
Status confirm_existing(Cluster& cluster, const Broker& broker, const std::string& name,
                        const TopicConfig& config) {
  requests::UpdateTopic request{name, config.read_queues, config.write_queues, config.permissions,
                                config.ordered};
  request.only_if_absent = true;
  Status confirmed = cluster.change(broker, request);
  // A user who may not create the topic has made no earlier attempt.
  return !confirmed && confirmed.error().cause == Cause::forbidden ? Status{} : confirmed;
}

/// A queue that a change would remove, and that holds messages or may still be sent some.
struct RemovedQueue {
  std::int64_t messages = 0;
  /// By the consumer group that has the most left. If none reads the topic, all are unread.
  std::int64_t unread = 0;
  std::string slowest_group = {};
};

using RemovedQueues = std::map<Queue, RemovedQueue>;

bool reads_lite_topics(Cluster& cluster, const std::string& name, const std::string& topic) {
  const Result<Group> group = find_group(cluster, name, Replica::master);
  return group && std::ranges::all_of(group->settings, [&](const Json& settings) {
           return lite_parent_of(settings) == topic;
         });
}

Status count_unread(Cluster& cluster, const std::vector<Broker>& brokers, const std::string& topic,
                    RemovedQueues& removed) {
  auto groups = readers_of(cluster, brokers, topic);
  if (!groups) return groups.error();
  // A lite topic stays readable when the queue that holds it has been removed.
  const std::size_t lite_groups = std::erase_if(
      *groups, [&](const std::string& group) { return reads_lite_topics(cluster, group, topic); });
  if (lite_groups > 0 && groups->empty()) removed.clear();
  for (const std::string& group : *groups) {
    const auto positions = positions_of(cluster, brokers, group, topic);
    // A group that this user may not see counts as having read nothing.
    if (!positions && positions.error().cause != Cause::forbidden) return positions.error();
    for (auto& [queue, one] : removed) {
      const bool is_known = positions && positions->contains(queue);
      const std::int64_t unread =
          is_known ? std::min(positions->at(queue).lag(), one.messages) : one.messages;
      if (!one.slowest_group.empty() && unread <= one.unread) continue;
      one.unread = unread;
      one.slowest_group = group;
    }
  }
  return {};
}

Result<RemovedQueues> removed_queues(Cluster& cluster, const std::vector<Broker>& brokers,
                                     const std::string& topic, const ByBroker& configs) {
  const auto ranges = queue_ranges_of(cluster, topic);
  if (!ranges) return ranges.error();
  RemovedQueues removed;
  for (const auto& [broker, config] : configs) {
    for (auto at = ranges->lower_bound({topic, broker.name, config.read_queues});
         at != ranges->end() && at->first.broker == broker.name; ++at) {
      const auto& [queue, range] = *at;
      const std::int64_t messages = range.end - range.start;
      if (messages > 0 || queue.id < config.write_queues) removed[queue] = {messages, messages};
    }
  }
  const Status counted =
      removed.empty() ? Status{} : count_unread(cluster, brokers, topic, removed);
  if (!counted) return counted.error();
  return removed;
}

std::int64_t total_unread(const RemovedQueues& removed) {
  std::int64_t unread = 0;
  for (const auto& [queue, one] : removed) unread += one.unread;
  return unread;
}

Error refuse_removal(const RemovedQueues& removed) {
  constexpr int most_queues_listed = 16;
  std::string text;
  for (int listed = 0; const auto& [queue, one] : removed) {
    if (listed++ == most_queues_listed) {
      text += fmt::format("; and {} more queues", std::ssize(removed) - most_queues_listed);
      break;
    }
    text += fmt::format("{}queue {} of topic \"{}\" on {}, which has {} unread of its {} messages",
                        text.empty() ? "" : "; ", queue.id, queue.topic, queue.broker, one.unread,
                        one.messages);
    if (one.unread > 0 && !one.slowest_group.empty())
      text += fmt::format(" (group \"{}\")", one.slowest_group);
  }
  return needs_force(fmt::format(
      "nobody could read {}. Lower the write queues first, and wait until none is unread.", text));
}

}  // namespace

Result<Json> create_topic(Cluster& cluster, const TopicChange& change) {
  if (const Status valid = check_values(change); !valid) return valid.error();
  const auto brokers = narrow(cluster.brokers(Replica::master), change);
  if (!brokers) return brokers.error();
  std::vector<TopicStep> missing;
  for (const Broker& broker : *brokers) {
    const auto existing = topic_config_on(cluster, broker, change.name);
    if (!existing) return existing.error();
    if (!existing->has_value()) {
      missing.push_back({broker, {}, {}});
    } else if (change.only_new) {
      return Error{Cause::invalid_argument,
                   fmt::format("topic \"{}\" exists already. Change its settings, or choose "
                               "another name.",
                               change.name)};
    } else if (changed(**existing, change) != **existing) {
      return Error{Cause::invalid_argument,
                   fmt::format("topic \"{}\" exists on {} with other settings. Change them with "
                               "`keel topic update`.",
                               change.name, broker.name)};
    } else if (Status safe = confirm_existing(cluster, broker, change.name, **existing); !safe) {
      return safe.error();
    }
  }
  const Result<TopicConfig> config = missing.empty() ? TopicConfig{} : new_config(cluster, change);
  if (!config) return config.error();
  for (TopicStep& step : missing) step.after = *config;
  return put_topic(cluster, change, std::move(missing), /*may_shorten=*/true);
}

Result<Json> update_topic(Cluster& cluster, const TopicChange& change) {
  if (const Status valid = check_values(change); !valid) return valid.error();
  const auto brokers = narrow(cluster.brokers_of(change.name, Replica::master), change);
  if (!brokers) return brokers.error();
  if (change.retention.is_set() && change.broker.empty()) {
    const Status whole = cluster.check_none_absent(
        "nothing is changed, because {} would come back with the old retention. Start or forget "
        "it, or name a broker group with --broker.");
    if (!whole) return whole.error();
  }
  std::vector<TopicStep> steps;
  for (const Broker& broker : *brokers) {
    const auto existing = topic_config_on(cluster, broker, change.name);
    if (!existing) return existing.error();
    if (existing->has_value()) steps.push_back({broker, **existing, changed(**existing, change)});
  }
  const Result<RemovedQueues> removed =
      change.queues ? removed_queues(cluster, *brokers, change.name, new_configs_of(steps))
                    : RemovedQueues{};
  if (!removed) return removed.error();
  if (!removed->empty() && !change.force) return refuse_removal(*removed);
  Result<Json> updated = put_topic(cluster, change, std::move(steps), change.force);
  if (updated && !removed->empty()) (*updated)["unread_removed"] = total_unread(*removed);
  return updated;
}

Result<Json> delete_topic(Cluster& cluster, const std::string& name) {
  const auto brokers = cluster.brokers_of(name, Replica::master);
  if (!brokers) return brokers.error();
  if (const Status whole = cluster.check_none_absent(deletion_would_be_partial); !whole)
    return whole.error();
  for (const Broker& broker : *brokers) {
    const Status deleted = cluster.change(broker, requests::DeleteTopic{name});
    if (!deleted) return deleted.error();
  }
  Status forgotten;
  for (const std::string& address : cluster.session().name_servers()) {
    forgotten = client::all_of(
        {forgotten, cluster.change({.address = address}, requests::DeleteTopicRoute{name})});
  }
  if (forgotten) return Json{{"topic", name}, {"brokers", names_json(*brokers)}};
  return Error{forgotten.error().cause,
               fmt::format("topic \"{}\" is deleted, but a name server may still list it: {}", name,
                           forgotten.error().message)};
}

Result<Json> purge_topic(Cluster& cluster, const std::string& name,
                         const std::string& only_broker) {
  const auto brokers = narrow(cluster.brokers_of(name, Replica::master), {name, only_broker});
  if (!brokers) return brokers.error();
  if (only_broker.empty()) {
    const Status whole = cluster.check_none_absent(
        "nothing is purged, because {} would come back with its messages. Start or forget it, or "
        "name a broker group with --broker.");
    if (!whole) return whole.error();
  }
  std::int64_t messages = 0;
  std::int64_t timers = 0;
  std::int64_t transactions = 0;
  std::string finished;
  for (const Broker& broker : *brokers) {
    const auto gone = cluster.session().call(broker.address, requests::PurgeTopic{name},
                                             remoting::read_reply<requests::PurgeTopic::Reply>);
    if (!gone && finished.empty()) return gone.error();
    if (!gone) {
      return Error{gone.error().cause,
                   fmt::format("topic \"{}\" is purged on {}, and stopped at {}: {}", name,
                               finished, broker.name, gone.error().message)};
    }
    finished += (finished.empty() ? "" : ",") + broker.name;
    messages += gone->messages;
    timers += gone->timers;
    transactions += gone->transactions;
  }
  return Json{{"topic", name},
              {"messages", messages},
              {"timers", timers},
              {"transactions", transactions},
              {"brokers", names_json(*brokers)}};
}

}  // namespace keel::admin
