// Topics, groups, offsets and request modes.

#include <keel/services/assigning.hpp>

#include "broker/control/import_writer.hpp"
#include "common/system_topics.hpp"
#include "common/text.hpp"
#include "migration/job.hpp"
#include "remoting/group_settings.hpp"
#include "remoting/inert_settings.hpp"

namespace keel::migration {
namespace {

using remoting::JsonValue;

bool has_members(JsonValue object) { return object.members().begin() != object.members().end(); }

}  // namespace

void copy_topics(Job& job, JsonValue table) {
  for (const auto& [key, topic] : table.members()) {
    const std::string name{key.text()};
    if (is_hidden_topic(name)) continue;
    const auto number = [&topic](const char* member) {
      return topic[member].as<std::int32_t>().value_or(0);
    };
    TopicConfig config{number("readQueueNums"), number("writeQueueNums"),
                       number("perm") & (permission::read | permission::write),
                       topic["order"].as<bool>() == true};
    for (const auto& [attribute, value] : topic["attributes"].members())
      config.attributes.emplace(attribute.text(), value.text());
    remoting::keep_inert_settings(
        remoting::inert_topic_settings, config.attributes,
        [&topic](std::string_view member) { return topic[member].text(); });
    // RocketMQ 4 makes them unreadable.
    if (name.starts_with(dead_letter_prefix)) config.permissions |= permission::read;
    // Keel has it already, and it is closed to changes.
    const bool is_own = name == undecided_topic;
    if (!is_own) job.count(job.broker.catalog.put_topic(name, config), "topics");
    if (const auto made = job.broker.catalog.find_topic(name)) job.topics.emplace(name, *made);
  }
}

void copy_groups(Job& job, JsonValue file) {
  if (has_members(file["forbiddenTable"])) {
    ++job.report.left_out["tables of topics that groups may not read: use [users.NAME]"];
  }
  for (const auto& [name, group] : file["subscriptionGroupTable"].members()) {
    if (name.text().starts_with(system_group_prefix) || name.text().starts_with("CID_ONS"))
      continue;
    GroupConfig config = job.broker.catalog.find_group(name.text()).value_or(GroupConfig{});
    remoting::for_each_group_setting(config, [&group]<typename T>(const char* key, T& setting) {
      setting = group[key].as<T>().value_or(setting);
    });
    for (const auto& [attribute, value] : group["attributes"].members()) {
      config.attributes[std::string{attribute.text()}] = value.text();
    }
    remoting::keep_inert_settings(
        remoting::inert_group_settings, config.attributes,
        [&group](std::string_view member) { return group[member].text(); });
    job.count(job.broker.catalog.put_group(name.text(), config), "groups");

    // RocketMQ checks no policy, so one that Keel refuses must not cost the group its settings.
    const Result<RetryPolicy> policy = remoting::read_retry_policy(group["groupRetryPolicy"]);
    if (policy && *policy == RetryPolicy{}) continue;
    if (policy) config.retry_policy = *policy;
    job.count(policy ? job.broker.catalog.put_group(name.text(), config) : policy.error(),
              "retry policies");
  }
}

void copy_offsets(Job& job) {
  for (const auto& [key, queues] : job.offsets) {
    std::string_view group = key;
    const std::string_view topic = take_until(group, '@');
    if (is_hidden_topic(topic) || group.starts_with(system_group_prefix)) continue;
    // A lite topic's offsets are those of the queue "%LMQ%$parent$name".
    if (constexpr std::string_view prefix = "%LMQ%$";
        topic.starts_with(prefix) && queues.contains(0)) {
      std::string_view name = topic.substr(prefix.size());
      const std::string_view parent = take_until(name, '$');
      job.count(job.import_writer.set_lite_offset(group, parent, name, queues.at(0)), "offsets");
      continue;
    }
    if (!job.topics.contains(topic)) {
      job.report.left_out["offsets on topics that are gone"] += std::ssize(queues);
      continue;
    }
    for (const auto& [id, offset] : queues)
      job.count(job.broker.offsets.import(group, {topic, id}, offset), "offsets");
  }
}

void copy_modes(Job& job, JsonValue by_topic) {
  for (const auto& [topic, by_group] : by_topic.members()) {
    for (const auto& [group, mode] : by_group.members()) {
      if (mode["mode"].text() != "POP") continue;
      const RequestMode popping{true, mode["popShareQueueNum"].as<std::int32_t>().value_or(0)};
      job.count(job.broker.assigning.set_mode(group.text(), topic.text(), popping), "POP modes");
    }
  }
}

}  // namespace keel::migration
