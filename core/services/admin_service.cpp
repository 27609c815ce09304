#include "services/admin_service.hpp"
#include "common/retention_changes.hpp"
#include "services/shown_filters.hpp"

namespace keel::services {
namespace {

std::string with_attributes(std::string text,
                            const std::map<std::string, std::string>& attributes) {
  for (const auto& [name, value] : attributes) text += fmt::format(" {}={}", name, value);
  return text;
}

std::string audit_subject(std::string_view name, const TopicConfig& config) {
  return with_attributes(fmt::format("{}: read_queues={} write_queues={} permissions={}", name,
                                     config.read_queues, config.write_queues, config.permissions),
                         config.attributes);
}

std::string audit_subject(std::string_view name, const GroupConfig& config) {
  return with_attributes(fmt::format("{}: max_retries={}", name, config.max_retries),
                         config.attributes);
}

/// A request with many names gets a line for each, or one line if it fails.
template <typename Config>
Done<Status> audited_each(const Guard& guard, const Caller& caller, const char* action,
                          const NamedConfigs<Config>& all, Done<Status> done) {
  std::vector<std::string> subjects;
  for (const auto& [name, config] : all) subjects.push_back(audit_subject(name, config));
  return [&guard, caller, action, subjects = std::move(subjects),
          done = std::move(done)](const Status& outcome) {
    for (const std::string& subject : subjects) {
      guard.audit(caller, action, subject, outcome);
      if (!outcome && outcome.error().cause != Cause::unconfirmed) break;
    }
    done(outcome);
  };
}

std::string audit_subject(const ResetRequest& reset) {
  return fmt::format("{}: topic={}{} {}={}", reset.group, reset.topic,
                     reset.queue_id ? fmt::format(" queue={}", *reset.queue_id) : "",
                     reset.offset ? "offset" : "time", reset.offset.value_or(reset.time));
}

}  // namespace

const BrokerIdentity& AdminService::identity() const { return broker.catalog.identity(); }

Status AdminService::availability() const { return broker.catalog.availability(); }

Status AdminService::may_put(const Caller& caller, std::string_view name,
                             const TopicConfig& config) const {
  if (Status allowed = may(caller, Action::manage, name, {}, verb::create); !allowed)
    return allowed;
  const std::optional<TopicConfig> known = broker.catalog.find_topic(name);
  if (!known || known->attributes == config.attributes) return {};
  const RetentionRules& rules = broker.catalog.retention_rules();
  if (!shortens(rules, rules.of(*known), rules.of(after_change(*known, config)))) return {};
  return may(caller, Action::manage, name, {}, verb::remove);
}

Status AdminService::may_put(const Caller& caller, std::string_view name,
                             const GroupConfig& config) const {
  if (Status allowed = may(caller, Action::manage, {}, name, verb::create | verb::update); !allowed)
    return allowed;
  const std::optional<GroupConfig> known = broker.catalog.find_group(name);
  if (!known || !shortens(broker.catalog.retention_rules(), dead_letter_retention_of(*known),
                          dead_letter_retention_of(after_change(*known, config))))
    return {};
  return may(caller, Action::manage, {}, name, verb::remove);
}

Result<TopicConfig> AdminService::find_topic(const Caller& caller, std::string_view name) const {
  // A rule that denies only the look must not make a change start from the defaults.
  if (!may(caller, Action::manage, name, {}, verb::create)) {
    if (Status allowed = check(caller, Action::observe, name, {}, get_or_change); !allowed)
      return allowed.error();
  }
  if (std::optional<TopicConfig> topic = broker.catalog.find_topic(name)) return std::move(*topic);
  return no_such_topic(name);
}

Result<GroupConfig> AdminService::find_group(const Caller& caller, std::string_view name) const {
  return if_allowed(check_finding_group(caller, name), [&] {
    GroupConfig config = broker.catalog.find_group(name).value_or(GroupConfig{});
    show_filter(broker.filters, name, config);
    return config;
  });
}

void AdminService::put_topic(const Caller& caller, std::string_view name, const TopicConfig& config,
                             Done<Status> done) {
  done = audited(caller, "set topic", audit_subject(name, config), std::move(done));
  confirmed(may_put(caller, name, config), std::move(done),
            [&] { return broker.catalog.put_topic(name, config); });
}

void AdminService::put_group(const Caller& caller, std::string_view name, const GroupConfig& config,
                             Done<Status> done) {
  done = audited(caller, "set group", audit_subject(name, config), std::move(done));
  confirmed(may_put(caller, name, config), std::move(done), [&] {
    GroupConfig stored = config;
    const Status valid = take_out_filter(broker.filters, name, stored);
    return valid ? broker.catalog.put_group(name, stored) : valid;
  });
}

void AdminService::put_topics(const Caller& caller, NamedConfigs<TopicConfig> topics,
                              Done<Status> done) {
  done = audited_each(users, caller, "set topic", topics, std::move(done));
  Status allowed = may(caller, Action::connect);
  for (const auto& [name, config] : topics) {
    if (allowed) allowed = may_put(caller, name, config);
  }
  confirmed_on_worker(allowed, done, [this, topics = std::move(topics)] {
    return broker.catalog.put_topics(topics);
  });
}

void AdminService::put_groups(const Caller& caller, NamedConfigs<GroupConfig> groups,
                              Done<Status> done) {
  done = audited_each(users, caller, "set group", groups, std::move(done));
  Status allowed = may(caller, Action::connect);
  for (auto& [name, config] : groups) {
    if (allowed) allowed = may_put(caller, name, config);
    if (allowed) allowed = take_out_filter(broker.filters, name, config);
  }
  confirmed_on_worker(allowed, done, [this, groups = std::move(groups)] {
    return broker.catalog.put_groups(groups);
  });
}

void AdminService::create_topic(const Caller& caller, std::string_view name,
                                const TopicConfig& config, Done<Status> done) {
  done = audited(caller, "create topic", audit_subject(name, config), std::move(done));
  confirmed(may(caller, Action::manage, name, {}, verb::create), std::move(done),
            [&] { return broker.catalog.create_topic(name, config); });
}

Result<AutoCreation> AdminService::auto_creation(const Caller& caller) const {
  return if_allowed(check(caller, Action::observe, {}, {}, get_or_change),
                    [&] { return broker.catalog.auto_creation(); });
}

void AdminService::set_auto_creation(const Caller& caller, AutoCreation wanted, Done<Status> done) {
  done = audited(
      caller, "change settings",
      fmt::format("auto_create_topics={} auto_create_groups={}", wanted.topics, wanted.groups),
      std::move(done));
  confirmed(may(caller, Action::manage), std::move(done),
            [&] { return broker.catalog.set_auto_creation(wanted); });
}

Result<std::int32_t> AdminService::permissions(const Caller& caller) const {
  return if_allowed(check(caller, Action::observe), [&] { return broker.catalog.permissions(); });
}

void AdminService::set_permissions(const Caller& caller, std::int32_t wanted, Done<Status> done) {
  done = audited(caller, "change settings", fmt::format("permissions={}", wanted), std::move(done));
  confirmed(may(caller, Action::manage), std::move(done),
            [&] { return broker.catalog.set_permissions(wanted); });
}

void AdminService::delete_topic(const Caller& caller, std::string_view name, Done<Status> done) {
  done = audited(caller, "delete topic", name, std::move(done));
  confirmed_on_worker(
      may(caller, Action::manage, name, {}, verb::remove), done,
      [this, topic = std::string{name}] { return broker.deleting.delete_topic(topic); });
}

void AdminService::delete_group(const Caller& caller, std::string_view name, Done<Status> done) {
  done = audited(caller, "delete group", name, std::move(done));
  confirmed_on_worker(
      may(caller, Action::manage, {}, name, verb::remove), done,
      [this, group = std::string{name}] { return broker.deleting.delete_group(group); });
}

void AdminService::reset(const Caller& caller, const ResetRequest& request,
                         Done<Result<OffsetsByQueue>> done) {
  done = audited(caller, "reset group", audit_subject(request), std::move(done));
  confirmed_on_worker(
      may_on_topic(caller, Action::manage, request.group, request.topic, verb::update), done,
      [this, request, group = std::string{request.group}, topic = std::string{request.topic}] {
        ResetRequest owned = request;
        owned.group = group;
        owned.topic = topic;
        return broker.resetting.reset(owned);
      });
}

void AdminService::preview(const Caller& caller, std::string_view group, std::string_view topic,
                           TimeMs time, Done<Result<ResetPreview>> done) {
  on_worker(check_on_topic(caller, Action::observe, group, topic, verb::get), done,
            [this, group = std::string{group}, topic = std::string{topic}, time] {
              return broker.reset_previews.preview(group, topic, time);
            });
}

void AdminService::advance_a_step(const Caller& caller, Done<Status> done) {
  confirmed_on_worker(check(caller, Action::manage), done,
                      [this] { return broker.test_controls.advance_a_step(); });
}

void AdminService::advance_clock(const Caller& caller, TimeMs time, Done<Status> done) {
  done = audited(caller, "advance clock", fmt::format("{}ms", time), std::move(done));
  confirmed_on_worker(may(caller, Action::manage), done,
                      [this, time] { return broker.test_controls.advance_clock(time); });
}

void AdminService::reset(const Caller& caller, Done<Status> done) {
  done = audited(caller, "empty broker", {}, std::move(done));
  confirmed_on_worker(may(caller, Action::manage), done,
                      [this] { return broker.test_controls.reset(); });
}

void AdminService::inject(const Caller& caller, const Faults& faults, Done<Status> done) {
  done = audited(caller, "inject faults", {}, std::move(done));
  on_worker(may(caller, Action::manage), done,
            [this, faults] { return broker.test_controls.inject(faults); });
}

}  // namespace keel::services
