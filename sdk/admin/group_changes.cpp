#include "admin/group_changes.hpp"

#include <fmt/core.h>

#include <keel/names.hpp>
#include <keel/services/lite_topics.hpp>

#include "admin/attributes.hpp"
#include "admin/dead_letters.hpp"
#include "admin/force.hpp"
#include "admin/group_members.hpp"
#include "admin/setting_values.hpp"
#include "admin/topic_changes.hpp"
#include "admin/topics.hpp"

namespace keel::admin {
namespace {

Status check_group_values(const GroupChange& change) {
  return client::all_of({client::check_name("group", change.name),
                         client::check_range("the number of retries",
                                             change.max_retries.value_or(0), 0, most_retries),
                         check_word("the start", change.start, start_words),
                         check_word("the lite model", change.lite_model, lite_model_words)});
}

/// Apache's brokers replace all settings, so the unchanged ones are sent too. Attributes are edits.
Json changed_settings(Json settings, const GroupChange& change) {
  settings["groupName"] = change.name;
  if (change.enabled) settings["consumeEnable"] = *change.enabled;
  if (change.broadcast) settings["consumeBroadcastEnable"] = *change.broadcast;
  if (change.fifo) settings["consumeMessageOrderly"] = *change.fifo;
  if (change.max_retries) settings["retryMaxTimes"] = *change.max_retries;
  const Json known = settings.value("attributes", Json::object());
  Json edits = Json::object();
  if (change.allocator) {
    edits[change.allocator->empty() ? "-keel.allocator" : "+keel.allocator"] = *change.allocator;
  }
  if (change.start) edits["+keel.start"] = *change.start;
  const auto edit = [&](const char* attribute, const std::string& value) {
    if (!value.empty()) edits[fmt::format("+{}", attribute)] = value;
    if (value.empty() && known.contains(attribute)) edits[fmt::format("-{}", attribute)] = "";
  };
  if (change.lite_parent) {
    edit(lite_attribute::parent, *change.lite_parent);
    if (!change.lite_parent->empty())
      settings["consumeMessageOrderly"] = change.fifo.value_or(true);
  }
  if (change.lite_model) {
    edit(lite_attribute::model, change.lite_model == "exclusive" ? "Exclusive" : "Shared");
    edit(lite_attribute::wildcard, change.lite_model == "wildcard" ? "true" : "");
  }
  if (const auto& time = change.dead_letter_retention.time)
    edit(retention_attribute::dead_letter_time, *time);
  if (const auto& size = change.dead_letter_retention.size)
    edit(retention_attribute::dead_letter_size, *size);
  settings["attributes"] = edits;
  return settings;
}

Status check_lite_parent(Cluster& cluster, const std::vector<Broker>& brokers,
                         const std::string& parent) {
  for (const Broker& broker : brokers) {
    const auto config = topic_config_on(cluster, broker, parent);
    if (!config) return config.error();
    if (config->has_value() && message_type_json(**config) == "lite") return {};
  }
  return Error{Cause::invalid_argument,
               fmt::format("there is no topic \"{0}\" of type lite. Run `keel topic create {0} "
                           "--message-type lite` first.",
                           parent)};
}

/// A change of a group on one broker group.
struct GroupStep {
  Broker broker;
  /// Null if the group is new there.
  Json settings;
  GroupChange change;
};

/// A broker group that gained the group without its retention would delete dead letters early.
Status inherit_dead_letter_retention(std::vector<GroupStep>& steps, const GroupChange& change) {
  std::vector<Attributes> holders;
  for (const GroupStep& step : steps) {
    if (step.settings.is_null()) continue;
    holders.push_back(attributes_in(step.settings));
    change_dead_letter_retention(holders.back(), change.dead_letter_retention);
  }
  for (GroupStep& step : steps) {
    if (!step.settings.is_null()) continue;
    Result<Attributes> shared =
        shared_retention(holders, fmt::format("the dead letters of group \"{}\"", change.name));
    if (!shared) return shared.error();
    RetentionChange& own = step.change.dead_letter_retention;
    if (auto time = shared->extract(retention_attribute::dead_letter_time))
      own.time = time.mapped();
    if (auto size = shared->extract(retention_attribute::dead_letter_size))
      own.size = size.mapped();
  }
  return {};
}

/// What the step does to the group's dead-letter topic.
TopicStep dead_letter_step(Cluster& cluster, const GroupStep& step) {
  const TopicConfig before =
      dead_letter_topic_on(cluster, step.broker, step.change.name).value_or(TopicConfig{});
  TopicConfig after = before;
  const auto& [time, size] = step.change.dead_letter_retention;
  if (time) after.attributes[retention_attribute::time] = *time;
  if (size) after.attributes[retention_attribute::size] = *size;
  return {step.broker, before, after};
}

Result<std::vector<GroupStep>> plan_group_steps(Cluster& cluster,
                                                const std::vector<Broker>& brokers,
                                                const GroupChange& change) {
  std::vector<GroupStep> steps;
  for (const Broker& broker : brokers) {
    const Result<Json> settings = group_settings_on(cluster, broker, change.name);
    if (!settings) return settings.error();
    if (change.only_new && !settings->is_null()) {
      return Error{Cause::invalid_argument,
                   fmt::format("group \"{}\" exists already. Change its settings, or choose "
                               "another name.",
                               change.name)};
    }
    if (change.lite_model && change.lite_parent.value_or(lite_parent_of(*settings)).empty()) {
      return Error{
          Cause::invalid_argument,
          "a lite model needs a parent topic. Name one (--lite-parent on the command line)."};
    }
    steps.push_back({broker, *settings, change});
  }
  if (Status inherited = inherit_dead_letter_retention(steps, change); !inherited)
    return inherited.error();
  if (!change.dead_letter_retention.is_set()) return steps;
  std::vector<TopicStep> of_dead_letters;
  of_dead_letters.reserve(steps.size());
  for (const GroupStep& step : steps) of_dead_letters.push_back(dead_letter_step(cluster, step));
  const Result<std::size_t> first =
      check_retention_steps(cluster, dead_letter_topic(change.name), of_dead_letters, change.force);
  if (!first) return first.error();
  std::swap(steps.front(), steps.at(*first));
  return steps;
}

/// Retries and dead letters may be the only copies left of their messages. It names all that is in
/// the way, because one `force` overrides it all.
Status check_unused(Cluster& cluster, const Group& group, const std::string& name) {
  const Result<MemberList> member_list = members_of(cluster, group.brokers, name);
  if (!member_list) return member_list.error();
  const Result<std::int64_t> retries = count_retries(cluster, group.brokers, name);
  if (!retries) return retries.error();
  const Result<std::int64_t> dead = count_dead_letters(cluster, name);
  if (!dead) return dead.error();

  std::string reasons;
  if (!member_list->members.empty()) {
    reasons += fmt::format(R"( It has running members, such as "{}". Stop them first.)",
                           member_list->members.begin()->first);
  }
  if (*retries > 0) {
    reasons += fmt::format(
        " It has {} retries or redriven messages that it has not consumed, and would lose.",
        *retries);
  }
  if (*dead > 0) reasons += fmt::format(" It has {} dead letters, which would be lost.", *dead);
  if (reasons.empty()) return {};
  return needs_force(fmt::format("group \"{}\" is not deleted.{}", name, reasons));
}

}  // namespace

Result<Json> set_group(Cluster& cluster, const GroupChange& change) {
  if (const Status valid = check_group_values(change); !valid) return valid.error();
  const auto brokers = cluster.brokers(Replica::master);
  if (!brokers) return brokers.error();
  if (const std::string parent = change.lite_parent.value_or(""); !parent.empty()) {
    if (Status found = check_lite_parent(cluster, *brokers, parent); !found) return found.error();
  }
  const auto steps = plan_group_steps(cluster, *brokers, change);
  if (!steps) return steps.error();
  Json done = Json::array();
  for (const GroupStep& step : *steps) {
    const std::string body = to_text(changed_settings(step.settings, step.change));
    const Status put =
        cluster.change(step.broker, requests::Plain{RequestCode::update_group, body});
    if (!put) return steps->size() == 1 ? put.error() : stopped_at(step.broker, put.error(), done);
    done.push_back(step.broker.name);
  }
  return Json{{"group", change.name}, {"brokers", done}};
}

Result<Json> delete_group(Cluster& cluster, const std::string& name, bool force) {
  const Result<Group> group = find_group(cluster, name, Replica::master);
  if (!group) return group.error();
  if (const Status whole = cluster.check_none_absent(deletion_would_be_partial); !whole)
    return whole.error();
  if (const Status unused = force ? Status{} : check_unused(cluster, *group, name); !unused) {
    return unused.error();
  }
  // These go first, so that after a failure the group is still there to delete again.
  for (const std::string& topic : {retry_topic(name), dead_letter_topic(name)}) {
    const Result<Json> deleted = delete_topic(cluster, topic);
    if (!deleted && deleted.error().cause != Cause::no_such_topic) return deleted;
  }
  for (const Broker& broker : group->brokers) {
    const Status deleted = cluster.change(broker, requests::DeleteGroup{name});
    if (!deleted) return deleted.error();
  }
  return Json{{"group", name}, {"brokers", names_json(group->brokers)}};
}

}  // namespace keel::admin
