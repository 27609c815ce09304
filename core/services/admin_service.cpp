#include "services/admin_service.hpp"
#include "services/shown_filters.hpp"

namespace keel::services {
namespace {

/// A change starts from the present settings, so whoever may make one may see them.
constexpr std::uint8_t get_or_change = verb::get | verb::create | verb::update;

}  // namespace

const BrokerIdentity& AdminService::identity() const { return broker.catalog.identity(); }

Status AdminService::availability() const { return broker.catalog.availability(); }

Result<TopicConfig> AdminService::find_topic(const Caller& caller, std::string_view name) const {
  if (Status allowed = check(caller, Action::observe, name, {}, get_or_change); !allowed)
    return allowed.error();
  if (std::optional<TopicConfig> topic = broker.catalog.find_topic(name)) return std::move(*topic);
  return no_such_topic(name);
}

Result<GroupConfig> AdminService::find_group(const Caller& caller, std::string_view name) const {
  return if_allowed(check(caller, Action::observe, {}, name, get_or_change | verb::subscribe), [&] {
    GroupConfig config = broker.catalog.find_group(name).value_or(GroupConfig{});
    show_filter(broker.filters, name, config);
    return config;
  });
}

void AdminService::put_topic(const Caller& caller, std::string_view name, const TopicConfig& config,
                             Done<Status> done) {
  confirmed(check(caller, Action::manage, name, {}, verb::create), std::move(done),
            [&] { return broker.catalog.put_topic(name, config); });
}

void AdminService::put_group(const Caller& caller, std::string_view name, const GroupConfig& config,
                             Done<Status> done) {
  confirmed(check(caller, Action::manage, {}, name, verb::create | verb::update), std::move(done),
            [&] {
              GroupConfig stored = config;
              const Status valid = take_out_filter(broker.filters, name, stored);
              return valid ? broker.catalog.put_group(name, stored) : valid;
            });
}

void AdminService::put_topics(const Caller& caller, NamedConfigs<TopicConfig> topics,
                              Done<Status> done) {
  Status allowed = check(caller, Action::connect);
  for (const auto& [name, config] : topics) {
    if (allowed) allowed = check(caller, Action::manage, name, {}, verb::create);
  }
  confirmed_on_worker(allowed, done, [this, topics = std::move(topics)] {
    return broker.catalog.put_topics(topics);
  });
}

void AdminService::put_groups(const Caller& caller, NamedConfigs<GroupConfig> groups,
                              Done<Status> done) {
  Status allowed = check(caller, Action::connect);
  for (auto& [name, config] : groups) {
    if (allowed) allowed = check(caller, Action::manage, {}, name, verb::create | verb::update);
    if (allowed) allowed = take_out_filter(broker.filters, name, config);
  }
  confirmed_on_worker(allowed, done, [this, groups = std::move(groups)] {
    return broker.catalog.put_groups(groups);
  });
}

void AdminService::create_topic(const Caller& caller, std::string_view name,
                                const TopicConfig& config, Done<Status> done) {
  confirmed(check(caller, Action::manage, name, {}, verb::create), std::move(done),
            [&] { return broker.catalog.create_topic(name, config); });
}

Result<AutoCreation> AdminService::auto_creation(const Caller& caller) const {
  return if_allowed(check(caller, Action::observe, {}, {}, get_or_change),
                    [&] { return broker.catalog.auto_creation(); });
}

void AdminService::set_auto_creation(const Caller& caller, AutoCreation wanted, Done<Status> done) {
  confirmed(check(caller, Action::manage), std::move(done),
            [&] { return broker.catalog.set_auto_creation(wanted); });
}

Result<std::int32_t> AdminService::permissions(const Caller& caller) const {
  return if_allowed(check(caller, Action::observe), [&] { return broker.catalog.permissions(); });
}

void AdminService::set_permissions(const Caller& caller, std::int32_t wanted, Done<Status> done) {
  confirmed(check(caller, Action::manage), std::move(done),
            [&] { return broker.catalog.set_permissions(wanted); });
}

void AdminService::delete_topic(const Caller& caller, std::string_view name, Done<Status> done) {
  confirmed_on_worker(
      check(caller, Action::manage, name, {}, verb::remove), done,
      [this, topic = std::string{name}] { return broker.deleting.delete_topic(topic); });
}

void AdminService::delete_group(const Caller& caller, std::string_view name, Done<Status> done) {
  confirmed_on_worker(
      check(caller, Action::manage, {}, name, verb::remove), done,
      [this, group = std::string{name}] { return broker.deleting.delete_group(group); });
}

void AdminService::reset(const Caller& caller, const ResetRequest& request,
                         Done<Result<OffsetsByQueue>> done) {
  confirmed_on_worker(
      check_on_topic(caller, Action::manage, request.group, request.topic, verb::update), done,
      [this, request, group = std::string{request.group}, topic = std::string{request.topic}] {
        ResetRequest owned = request;
        owned.group = group;
        owned.topic = topic;
        return broker.resetting.reset(owned);
      });
}

void AdminService::advance_a_step(const Caller& caller, Done<Status> done) {
  confirmed_on_worker(check(caller, Action::manage), done,
                      [this] { return broker.test_controls.advance_a_step(); });
}

void AdminService::advance_clock(const Caller& caller, TimeMs time, Done<Status> done) {
  confirmed_on_worker(check(caller, Action::manage), done,
                      [this, time] { return broker.test_controls.advance_clock(time); });
}

void AdminService::reset(const Caller& caller, Done<Status> done) {
  confirmed_on_worker(check(caller, Action::manage), done,
                      [this] { return broker.test_controls.reset(); });
}

void AdminService::inject(const Caller& caller, const Faults& faults, Done<Status> done) {
  on_worker(check(caller, Action::manage), done,
            [this, faults] { return broker.test_controls.inject(faults); });
}

}  // namespace keel::services
