#pragma once

#include <fmt/core.h>

#include <keel/services/caller.hpp>
#include <keel/services/offsets.hpp>
#include <string>
#include <type_traits>
#include <utility>

#include "access/users.hpp"
#include "broker/components.hpp"

namespace keel::services {

/// A QueueName that owns its topic's name, for a call that finishes on a worker.
struct OwnedQueue {
  explicit OwnedQueue(QueueName queue) : topic(queue.topic), id(queue.id) {}
  QueueName view() const { return {topic, id}; }

  std::string topic;
  std::int32_t id;
};

/// For what both a consumer and an operator may ask.
inline constexpr std::uint8_t subscribe_or_get = verb::subscribe | verb::get;

/// A change starts from the present settings, so whoever may make one may see them.
inline constexpr std::uint8_t get_or_change = verb::get | verb::create | verb::update;

inline Error no_such_topic(std::string_view name) {
  return {Cause::no_such_topic, fmt::format("topic \"{}\" does not exist. Create it first.", name)};
}

/// The base of the classes that check a caller's rights and then call the broker.
class Service {
 public:
  Service(const keel::broker::Components& parts, const access::Users& rights)
      : broker(parts), users(rights) {}

 protected:
  using Name = std::optional<std::string_view>;

  Status check(const Caller& caller, Action action, Name topic = {}, Name group = {},
               std::uint8_t verbs = 0) const {
    return users.authorize(caller, {action, topic, group, verbs});
  }

  /// As `check`, but a refusal is left to `audited`, which names the change.
  Status may(const Caller& caller, Action action, Name topic = {}, Name group = {},
             std::uint8_t verbs = 0) const {
    return users.decide(caller, {action, topic, group, verbs});
  }

  /// Wraps `done`, so that the outcome of a change is also written to the audit log.
  template <typename Outcome>
  Done<Outcome> audited(const Caller& caller, std::string_view action, std::string_view subject,
                        Done<Outcome> done) const {
    return access::audited(users, caller, action, subject, std::move(done));
  }

  /// For a change or a look that concerns a group on a topic. A user from the file needs the right
  /// on the group alone, and one from the log on both.
  Status may_on_topic(const Caller& caller, Action action, std::string_view group,
                      std::string_view topic, std::uint8_t verbs) const {
    Status allowed = may(caller, action, {}, group, verbs);
    return allowed && !topic.empty() ? may(caller, Action::connect, topic, {}, verbs) : allowed;
  }

  /// As `may_on_topic`, for a look.
  Status check_on_topic(const Caller& caller, Action action, std::string_view group,
                        std::string_view topic, std::uint8_t verbs) const {
    Status allowed = may_on_topic(caller, action, group, topic, verbs);
    if (!allowed)
      users.audit(caller, "observe", fmt::format("topic {}, group {}", topic, group), allowed);
    return allowed;
  }

  /// For a look at a group's settings. A rule that denies only the look must not make a change
  /// start from the defaults.
  Status check_finding_group(const Caller& caller, std::string_view name) const {
    if (may(caller, Action::manage, {}, name, verb::create | verb::update)) return {};
    return check(caller, Action::observe, {}, name, get_or_change | verb::subscribe);
  }

  /// For an entry of a batch. One that names no caller counts as unauthenticated.
  Status check(const Caller* caller, Action action, Name topic, Name group = {}) const {
    return caller != nullptr ? check(*caller, action, topic, group) : check(Caller{}, action);
  }

  /// Returns the refusal, or else what `work` returns.
  template <typename Work, typename Value = std::invoke_result_t<Work>>
  static auto if_allowed(const Status& allowed, const Work& work) {
    using Outcome = std::conditional_t<std::is_convertible_v<Error, Value>, Value, Result<Value>>;
    return allowed ? Outcome{work()} : Outcome{allowed.error()};
  }

  /// Answers with the refusal, or else with what `work` returns on a worker thread. `work` must own
  /// all that it uses.
  template <typename Outcome>
  void on_worker(Status allowed, const Done<Outcome>& done, auto work) const {
    if (allowed) allowed = broker.workers.run([done, work = std::move(work)] { done(work()); });
    if (!allowed) done(allowed.error());
  }

  /// For a change: answers with the refusal, or else with what `change` returns, once that is as
  /// safe as an acknowledged send.
  template <typename Outcome>
  void confirmed(const Status& allowed, Done<Outcome> done, const auto& change) const {
    if (!allowed) return done(allowed.error());
    broker.confirming.run(change, std::move(done));
  }

  /// As `confirmed`, but the change is made on a worker thread, and must own all that it uses.
  template <typename Outcome>
  void confirmed_on_worker(Status allowed, const Done<Outcome>& done, auto change) const {
    if (allowed) {
      allowed = broker.workers.run(
          [this, done, change = std::move(change)] { broker.confirming.run(change, done); });
    }
    if (!allowed) done(allowed.error());
  }

  const keel::broker::Components broker;
  const access::Users& users;
};

}  // namespace keel::services
