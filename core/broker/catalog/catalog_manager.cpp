#include "broker/catalog/catalog_manager.hpp"

#include <algorithm>
#include <utility>

#include "broker/catalog/config_checks.hpp"
#include "broker/catalog/retention_settings.hpp"
#include "broker/log/retention_changes.hpp"
#include "broker/log/subscriptions.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

constexpr std::size_t max_topics = 250'000;
constexpr std::size_t max_groups = 100'000;

constexpr std::int32_t read_and_write = permission::read | permission::write;

std::int32_t withheld_permissions(const State& state) {
  return static_cast<std::int32_t>(state.counters.get(StateCounter::withheld_permissions));
}

std::uint32_t take_id(Writer& writer, StateCounter last_id) {
  return static_cast<std::uint32_t>(writer.add_to(last_id, 1));
}

/// Gives a consumer group the retention that its dead-letter topic has now.
void stage_owner_of(Writer& writer, std::string_view dead_letters) {
  const State& state = writer.state();
  const std::string name{dead_letters.substr(dead_letter_prefix.size())};
  const Group* known = state.groups.find(name);
  if (known == nullptr) return;
  Group group = *known;
  mirror_retention(state.topics.find(dead_letters)->config, group.config);
  if (group.config != known->config) writer.put(state.groups, name, group);
}

}  // namespace

CatalogManager::CatalogManager(BrokerLog& log, Host host, TopicObserver observer,
                               AllocatorCheck is_loaded, PermissionObserver withhold,
                               RetentionRules retention_rules)
    : log_(log),
      observer_(std::move(observer)),
      is_loaded_(std::move(is_loaded)),
      withhold_(std::move(withhold)),
      retention_rules_(retention_rules),
      identity_{std::string{host.text("name")}, std::string{host.text("cluster")}},
      auto_create_topics_(host.flag("auto_create_topics")),
      auto_create_groups_(host.flag("auto_create_groups")) {}

Status CatalogManager::availability() const {
  if (is_available_.load()) return condition_();
  return Error{Cause::unavailable,
               "this replica serves nothing until it has copied its master's log. Ask another."};
}

void CatalogManager::show(std::string_view name, const TopicConfig& config) {
  if (auto_create_topics_ || name != auto_create_model) observer_(name, &config);
}

void CatalogManager::show_topics() {
  const auto state = log_.read();
  for (const auto& [name, topic] : state->topics) show(name, topic.config);
}

void CatalogManager::notice(const Change& change) {
  if (change.table != decltype(State::topics)::number) return;
  std::string name;
  Topic topic;
  ByteReader in{change.row};
  decode(in, name);
  if (change.operation == Change::Operation::erase) return hide(name);
  decode(in, topic);
  // Each snapshot repeats every topic.
  if (find_topic(name) != topic.config) show(name, topic.config);
}

Status CatalogManager::open() {
  return log_.write([&](Writer& writer) {
    for (const std::string& name : {identity_.cluster + std::string{reply_topic_suffix},
                                    std::string{trace_topic}, std::string{undecided_topic}}) {
      if (Status provided = provide_topic(writer, name); !provided) return provided;
    }
    // Apache's tools find a cluster's brokers by the routes of these two.
    for (const auto& [name, queues] : {std::pair{identity_.cluster, 16}, {identity_.name, 1}}) {
      if (writer.state().topics.find(name) != nullptr) continue;
      if (Status stored = store_topic(writer, name, {queues, queues, all_permissions}); !stored)
        return stored;
    }
    withhold_(withheld_permissions(writer.state()));
    return provide_model_topic(writer);
  });
}

std::int32_t CatalogManager::permissions() const {
  return read_and_write & ~withheld_permissions(*log_.read());
}

Status CatalogManager::set_permissions(std::int32_t wanted) {
  if ((wanted & ~all_permissions) != 0) {
    return fail(
        Cause::invalid_argument,
        "a broker cannot have permission {}. Use 6 to read and write, 4 to read or 2 to write.",
        wanted);
  }
  const std::int32_t withheld = read_and_write & ~wanted;
  return log_.write([&](Writer& writer) {
    if (withheld != withheld_permissions(writer.state()))
      writer.put(writer.state().counters, StateCounter::permissions_changed_at, writer.now());
    writer.add_to(StateCounter::withheld_permissions,
                  withheld - withheld_permissions(writer.state()));
    Status flushed = writer.flush();
    if (flushed) withhold_(withheld);
    return flushed;
  });
}

Status CatalogManager::check(std::string_view name, const TopicConfig& config) const {
  const Status valid = check_topic(name, config);
  return valid ? check_retention(retention_rules_, name, config) : valid;
}

Status CatalogManager::put_topics(const NamedConfigs<TopicConfig>& topics) {
  for (const auto& [name, config] : topics) {
    if (Status valid = check(name, config); !valid) return valid;
  }
  for (const auto& topic : topics) {
    Status stored = log_.write_step(
        [&](Writer& writer) { return store_client_topic(writer, topic.first, topic.second); });
    if (!stored) return stored;
  }
  return {};
}

Status CatalogManager::put_groups(const NamedConfigs<GroupConfig>& groups) {
  for (const auto& [name, config] : groups) {
    if (Status valid = check_group(name, config); !valid) return valid;
    if (Status valid = check_retention(retention_rules_, name, config); !valid) return valid;
    if (!config.allocator.empty() && !is_loaded_(config.allocator)) {
      return unloaded_allocator(name, config.allocator);
    }
  }
  for (const auto& group : groups) {
    Status stored = log_.write_step([&](Writer& writer) {
      const Result<Group> row = store_group(writer, group.first, group.second);
      return row ? Status{} : row.error();
    });
    if (!stored) return stored;
  }
  return {};
}

Status CatalogManager::provide_model_topic(Writer& writer) {
  if (!auto_create_topics_) {
    if (writer.state().topics.find(auto_create_model) != nullptr) {
      writer.erase(writer.state().topics, std::string{auto_create_model});
    }
    return {};
  }
  return store_topic(writer, auto_create_model, {.permissions = all_permissions});
}

Status CatalogManager::set_auto_creation(AutoCreation wanted) {
  return log_.write([&](Writer& writer) {
    const bool created_topics = auto_create_topics_.exchange(wanted.topics);
    Status stored = provide_model_topic(writer);
    if (stored) stored = writer.flush();
    if (!stored) {
      auto_create_topics_ = created_topics;
      return stored;
    }
    auto_create_groups_ = wanted.groups;
    if (created_topics && !wanted.topics) hide(auto_create_model);
    return stored;
  });
}

std::optional<TopicConfig> CatalogManager::find_topic(std::string_view name) const {
  const auto state = log_.read();
  const Topic* topic = state->topics.find(name);
  return topic == nullptr ? std::nullopt : std::optional{topic->config};
}

std::optional<GroupConfig> CatalogManager::find_group(std::string_view name) const {
  const auto state = log_.read();
  const Group* group = state->groups.find(name);
  return group == nullptr ? std::nullopt : std::optional{group->config};
}

Status CatalogManager::put_topic(std::string_view name, const TopicConfig& config) {
  if (Status valid = check(name, config); !valid) return valid;
  return log_.write([&](Writer& writer) { return store_client_topic(writer, name, config); });
}

Status CatalogManager::create_topic(std::string_view name, const TopicConfig& config) {
  if (Status valid = check(name, config); !valid) return valid;
  return log_.write([&](Writer& writer) {
    if (writer.state().topics.find(name) != nullptr) return Status{};
    return store_client_topic(writer, name, config);
  });
}

Status CatalogManager::store_client_topic(Writer& writer, std::string_view name,
                                          const TopicConfig& config) {
  const auto& topics = writer.state().topics;
  const auto store = [&] {
    Status stored = store_topic(writer, name, config);
    if (stored && name.starts_with(dead_letter_prefix)) stage_owner_of(writer, name);
    return stored;
  };
  if (topics.find(name) != nullptr) return store();

  // Retry and dead-letter topics are counted apart, so that neither kind can crowd out the other.
  const std::size_t group_topics = topics.index().group_topics();
  const bool is_for_group = group_of_topic(name).has_value();
  const std::size_t limit = is_for_group ? 2 * max_groups : max_topics;
  if ((is_for_group ? group_topics : topics.size() - group_topics) >= limit) {
    return fail(Cause::limit_reached,
                "cannot create topic \"{}\": a broker holds at most {} of its kind. Add a broker.",
                name, limit);
  }
  if (Status room = writer.check_memory("create a topic"); !room) return room;
  return store();
}

Status CatalogManager::store_topic(Writer& writer, std::string_view name,
                                   const TopicConfig& config) {
  const State& state = writer.state();
  const Topic* known = state.topics.find(name);
  TopicConfig changed = after_change(known == nullptr ? TopicConfig{} : known->config, config);
  if (known != nullptr && known->config == changed) return {};

  const bool is_new = known == nullptr;
  Topic topic;
  if (!is_new) {
    topic = *known;
  } else {
    topic.id = take_id(writer, StateCounter::last_topic_id);
    topic.first_parked_id = writer.next_parked_id();
  }
  const TopicRetention earlier = retention_rules_.of(topic.config);
  topic.config = std::move(changed);
  if (is_new && name.starts_with(dead_letter_prefix)) {
    const Group* owner = state.groups.find(name.substr(dead_letter_prefix.size()));
    if (owner != nullptr) pass_on_retention({}, owner->config, topic.config);
  }
  if (retention_rules_.of(topic.config) != earlier) note_retention_change(writer, topic.id);
  topic.widest = std::max(topic.widest, topic.queues());
  writer.put(state.topics, std::string{name}, topic);
  if (Status flushed = writer.flush(); !flushed) return flushed;
  observer_(name, &topic.config);
  if (is_new) stage_earlier_readers(writer, name);
  return writer.flush();
}

Status CatalogManager::create_on_model(Writer& writer, std::string_view name,
                                       std::string_view model, std::int32_t max_queues) {
  const Topic* found = auto_create_topics_ ? writer.state().topics.find(model) : nullptr;
  if (found == nullptr || (found->config.permissions & permission::inherit) == 0) {
    return no_such_topic(name);
  }
  const std::int32_t queues = std::max(1, std::min(max_queues, found->config.write_queues));
  const TopicConfig config{.read_queues = queues,
                           .write_queues = queues,
                           .permissions = found->config.permissions & ~permission::inherit};
  if (Status valid = check(name, config); !valid) return valid;
  return store_client_topic(writer, name, config);
}

Status CatalogManager::provide_topic(Writer& writer, std::string_view name) {
  if (writer.state().topics.find(name) != nullptr) return {};
  return store_topic(writer, name, {.read_queues = 1, .write_queues = 1});
}

Status CatalogManager::provide_retry_topic(std::string_view group, const GroupConfig& config) {
  if (!log_.is_open()) return {};  // That is for the master to do.
  const std::string name = retry_topic(group);
  const std::optional<TopicConfig> known = find_topic(name);
  if (known && known->read_queues >= config.retry_queues) return {};
  TopicConfig widened = known.value_or(TopicConfig{});
  widened.read_queues = widened.write_queues = config.retry_queues;
  return log_.write([&](Writer& writer) { return store_topic(writer, name, widened); });
}

Status CatalogManager::put_group(std::string_view name, const GroupConfig& config) {
  return put_groups({{std::string{name}, config}});
}

Result<Group> CatalogManager::store_group(Writer& writer, std::string_view name,
                                          const GroupConfig& config) {
  if (Status valid = check_group(name, config); !valid) return valid.error();
  const State& state = writer.state();
  const Group* known = state.groups.find(name);
  const GroupConfig before = known == nullptr ? GroupConfig{} : known->config;
  const GroupConfig after = after_change(before, config);
  if (known != nullptr && before == after) return *known;
  if (known == nullptr && state.groups.size() >= max_groups) {
    return fail(Cause::limit_reached,
                "cannot create group \"{}\": a broker holds at most {}. Add a broker.", name,
                max_groups);
  }
  if (Status room = known == nullptr ? writer.check_memory("create a group") : Status{}; !room) {
    return room.error();
  }
  const Group group{known != nullptr ? known->id : take_id(writer, StateCounter::last_group_id),
                    after};
  writer.put(state.groups, std::string{name}, group);

  const std::string dead_letters = dead_letter_topic(name);
  std::optional<TopicConfig> topic = find_topic(dead_letters);
  if (!topic) return group;
  pass_on_retention(before, after, *topic);
  if (const Status stored = store_topic(writer, dead_letters, *topic); !stored)
    return stored.error();
  return group;
}

Result<Group> CatalogManager::use_group(std::string_view name, const GroupConfig& if_new) {
  if (const auto state = log_.read(); const Group* group = state->groups.find(name)) {
    return *group;
  }
  if (!auto_create_groups_ && name != tools_group) {
    return fail(Cause::no_such_group,
                "group \"{:.200}\" does not exist. Create it, or set auto_create_groups = true "
                "under [broker].",
                name);
  }
  if (!log_.is_open()) {
    if (const Status valid = check_group_name(name); !valid) return valid.error();
    return Group{};
  }
  Group created;
  const Status written = log_.write([&](Writer& writer) -> Status {
    const Group* raced = writer.state().groups.find(name);
    const Result<Group> group = raced != nullptr ? *raced : store_group(writer, name, if_new);
    if (!group) return group.error();
    created = *group;
    return {};
  });
  if (!written) return written.error();
  return created;
}

Result<ReadAccess> CatalogManager::read_access(std::string_view group, std::string_view topic,
                                               std::int32_t queue_id, bool takes_lite_topics) {
  Result<Group> reader = use_group(group);
  if (!reader) return reader.error();
  if (!reader->config.may_consume) {
    return fail(Cause::forbidden,
                "group \"{0}\" may not consume. Run `keel group set {0} --enabled true`.", group);
  }
  if (const std::string_view parent = lite_parent(reader->config);
      !parent.empty() && (!takes_lite_topics || parent != topic)) {
    return fail(
        Cause::forbidden,
        "group \"{}\" reads only the lite topics of \"{}\". Use a lite consumer, or another group.",
        group, parent);
  }
  const auto state = log_.read();
  const Topic* found = state->topics.find(topic);
  if (found == nullptr) return no_such_topic(topic);
  if ((found->config.permissions & permission::read) == 0) {
    return fail(Cause::forbidden, "topic \"{}\" may not be read. Give it read permission.", topic);
  }
  if ((withheld_permissions(*state) & permission::read) != 0) {
    return Error{Cause::forbidden,
                 "this broker may not be read. Set its brokerPermission to 4 or 6 with `mqadmin "
                 "updateBrokerConfig`."};
  }
  if (queue_id < 0 || queue_id >= found->config.read_queues) {
    return no_such_queue(topic, queue_id, found->config.read_queues);
  }
  return ReadAccess{std::move(*reader), found->id, found->config.read_queues,
                    has_type(found->config, "PRIORITY")};
}

}  // namespace keel::broker
