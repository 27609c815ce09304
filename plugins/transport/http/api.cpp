#include "http/api.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <keel/names.hpp>

#include <keel/services/accounts.hpp>
#include "admin/archive.hpp"
#include "admin/dead_letters.hpp"
#include "admin/doctor.hpp"
#include "admin/drain.hpp"
#include "admin/groups.hpp"
#include "admin/messages.hpp"
#include "admin/nodes.hpp"
#include "admin/pending.hpp"
#include "admin/progress.hpp"
#include "admin/scan.hpp"
#include "admin/topics.hpp"
#include "common/system_topics.hpp"
#include "common/text.hpp"

namespace keel::http {
namespace {

using admin::Cluster;
using admin::Json;
using Needs = std::vector<Need>;

constexpr std::size_t most_messages = 100;
constexpr std::size_t most_shown_body_bytes = 64 << 10;

std::optional<std::string_view> if_given(const std::string& name) {
  return name.empty() ? std::nullopt : std::optional<std::string_view>{name};
}

Needs observing_all(const Arguments& /*arguments*/) { return {{Action::observe}}; }
Needs observing_topic(const Arguments& given) { return {{Action::observe, if_given(given.topic)}}; }
Needs observing_group(const Arguments& given) {
  return {{Action::observe, {}, if_given(given.group)}};
}
Needs reading_topic(const Arguments& given) {
  const bool looks_up = !given.id.empty() || !given.key.empty();
  const std::uint8_t verbs = looks_up ? verb::subscribe | verb::get : verb::subscribe;
  return {{Action::consume, if_given(given.topic), {}, verbs}};
}
Needs managing_group(const Arguments& given) { return {{Action::manage, {}, given.group}}; }

Needs reading_dead_letters(const Arguments& given) {
  if (given.group.empty()) return observing_all(given);
  // The tools' group is open to all, and its dead letters are not.
  return {{given.group == tools_group ? Action::manage : Action::consume, {}, given.group}};
}

/// Dead letters may go back to any topic, so sending them there takes an administrator.
Needs redriving(const Arguments& given) {
  return given.to_topic ? Needs{{Action::manage}} : managing_group(given);
}

Needs managing_all(const Arguments& /*arguments*/) { return {{Action::manage}}; }
Needs adopting(const Arguments& /*arguments*/) { return {{Action::manage, {}, {}, verb::remove}}; }
Needs publishing(const Arguments& given) { return {{Action::publish, given.topic}}; }
Needs purging(const Arguments& given) { return {{Action::manage, given.topic, {}, verb::remove}}; }
Needs ending_pending(const Arguments& given) {
  return {{Action::manage, given.topic, {}, verb::update}};
}

Needs reading_pending(const Arguments& given) {
  if (given.topic.empty()) return managing_all(given);
  return {{Action::consume, given.topic, {}, verb::subscribe | verb::get}};
}

/// Nothing if it is not given.
template <typename Number>
Result<std::optional<Number>> number_in(std::string_view name, const std::string& text,
                                        Number least, Number most) {
  const std::optional<Number> number = parse_number<Number>(text);
  if (text.empty() || (number && *number >= least && *number <= most)) return number;
  return Error{Cause::invalid_argument,
               fmt::format("\"{}\" must be a number from {} to {}.", name, least, most)};
}

Result<client::Start> start_at(std::string_view name, const std::string& at) {
  // A count of seconds would otherwise mean January 1970, and so the first message.
  constexpr TimeMs earliest_ms = 1'000'000'000'000;
  if (at == "first") return client::Start::first();
  if (at == "last") return client::Start::last();
  if (const auto ms = parse_number<TimeMs>(at); ms >= earliest_ms) {
    return client::Start::at(client::Time{client::Duration{ms.value_or(0)}});
  }
  return Error{
      Cause::invalid_argument,
      fmt::format(R"("{}" must be "first", "last" or 13 digits of milliseconds since 1970.)",
                  name)};
}

Json shown(const admin::Preview& message) {
  Json json = admin::message_json(message);
  json["body_bytes"] = message.body_bytes;
  return json;
}

Result<Json> shown(const Result<std::vector<admin::Preview>>& messages) {
  if (!messages) return messages.error();
  Json rows = Json::array();
  for (const admin::Preview& message : *messages) rows.push_back(shown(message));
  return rows;
}

Result<Json> get_messages(Cluster& cluster, const Arguments& given) {
  if (std::ranges::count(std::array{given.id, given.key, given.from}, "") < 2) {
    return Error{Cause::invalid_argument, "give only one of id, key and from."};
  }
  if (!given.id.empty() || !given.key.empty()) {
    return shown(find_messages(cluster, {given.topic, given.id, given.key, most_shown_body_bytes}));
  }
  if (given.topic.empty()) return Error{Cause::invalid_argument, "give a topic, an id or a key."};
  const Result<client::Start> from = start_at("from", given.from.empty() ? "first" : given.from);
  if (!from) return from.error();
  Json rows = Json::array();
  const Status scanned =
      scan(cluster, {.topic = given.topic, .from = *from},
           [&](std::vector<client::Received>& messages) -> Result<bool> {
             messages.resize(std::min(messages.size(), most_messages - rows.size()));
             for (client::Received& message : messages)
               rows.push_back(shown(admin::Preview{std::move(message), most_shown_body_bytes}));
             return rows.size() < most_messages;
           });
  return scanned ? Result<Json>{rows} : scanned.error();
}

Result<Json> get_replicas(Cluster& cluster, const Arguments& /*given*/) {
  const Result<admin::Health> health = check_health(cluster, admin::Detail::full);
  return health ? Result<Json>{health->replicas} : health.error();
}

Result<Json> get_plugins(Cluster& cluster, const Arguments& /*given*/) {
  return list_plugins(cluster, {}, admin::Detail::full);
}

Result<Json> get_topics(Cluster& cluster, const Arguments& given) {
  return given.topic.empty() ? list_topics(cluster, /*with_system=*/false)
                             : describe_topic(cluster, given.topic);
}

Result<Json> get_groups(Cluster& cluster, const Arguments& given) {
  return given.group.empty() ? list_groups(cluster, /*with_system=*/false)
                             : describe_group(cluster, given.group);
}

Result<Json> get_dead_letters(Cluster& cluster, const Arguments& given) {
  if (given.group.empty()) return list_groups_with_dead_letters(cluster);
  return shown(list_dead_letters(cluster, given.group, most_messages, most_shown_body_bytes));
}

Result<Json> get_explanation(Cluster& cluster, const Arguments& given) {
  if (given.id.empty()) return Error{Cause::invalid_argument, "give the message's id."};
  return explain_message(cluster, {given.topic, given.id});
}

Result<Json> get_diagnosis(Cluster& cluster, const Arguments& given) {
  return diagnose(cluster, [&] {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait_for(lock, given.stop, admin::usual_watch,
                                           [] { return false; });
  });
}

Result<Json> post_reset(Cluster& cluster, const Arguments& given) {
  const Result<client::Start> to = start_at("to", given.to);
  return to ? admin::reset_group(cluster, {given.group, given.topic, *to}) : to.error();
}

Result<Json> post_redrive(Cluster& cluster, const Arguments& given) {
  return admin::redrive(cluster, {given.group, given.id, given.to_topic}, {});
}

template <PendingKind kind>
Result<Json> get_pending(Cluster& cluster, const Arguments& given) {
  const auto count = number_in("count", given.count, 1, PendingQuery::max_count);
  if (!count) return count.error();
  admin::PendingList list{.kind = kind, .topic = given.topic, .after = given.after};
  list.count = count->value_or(list.count);
  return admin::list_pending(cluster, list);
}

template <PendingChange::Action action>
Result<Json> post_pending(Cluster& cluster, const Arguments& given) {
  return admin::change_pending(cluster, {action, given.topic, given.id});
}

Result<Json> post_purge(Cluster& cluster, const Arguments& given) {
  return admin::purge_topic(cluster, given.topic, given.broker);
}

Result<Json> post_send(Cluster& cluster, const Arguments& given) {
  if (!given.messages.is_array() || given.messages.empty() ||
      given.messages.size() > most_messages) {
    return Error{Cause::invalid_argument,
                 fmt::format("\"messages\" must be an array of 1 to {} messages.", most_messages)};
  }
  // They are sent in this node's name, so the broker could not tell that a client wrote them.
  if (group_of_topic(given.topic)) {
    return Error{Cause::forbidden,
                 "the API does not send to retry or dead-letter topics. Use `keel send`."};
  }
  constexpr TimeMs longest_delay_ms = TimeMs{366} * 86'400'000;
  const auto delay = number_in<TimeMs>("delay_ms", given.delay_ms, 1, longest_delay_ms);
  if (!delay) return delay.error();
  Result<Json> sent = admin::send_messages(cluster, given.topic, given.messages,
                                           std::optional<client::Duration>{*delay});
  // A bad message is the client's mistake, as a bad argument is.
  if (sent || sent.error().cause != Cause::invalid_message) return sent;
  return Error{Cause::invalid_argument, sent.error().message};
}

Result<Json> get_backlog(Cluster& cluster, const Arguments& given) {
  return admin::drain_report(cluster, given.broker);
}

Result<Json> post_drain(Cluster& cluster, const Arguments& given) {
  const Status changed = given.undo ? admin::undo_drain(cluster, given.broker)
                                    : admin::start_drain(cluster, given.broker, given.force);
  return changed ? get_backlog(cluster, given) : changed.error();
}

Result<Json> post_transfer(Cluster& cluster, const Arguments& given) {
  const auto to = number_in<std::uint32_t>("to", given.to, 0, UINT32_MAX);
  return to ? admin::transfer_leadership(cluster, given.broker, *to) : to.error();
}

Result<Json> post_forget(Cluster& cluster, const Arguments& given) {
  const auto replica = number_in<std::uint32_t>("replica", given.replica, 0, UINT32_MAX);
  return replica ? admin::forget_member(cluster, given.broker, *replica) : replica.error();
}

Result<Json> get_archives(Cluster& cluster, const Arguments& /*given*/) {
  return admin::archive_status(cluster);
}

Result<Json> post_adopt(Cluster& cluster, const Arguments& given) {
  return admin::adopt_archive(cluster, given.broker, given.force);
}

bool is_among(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    if (take_until(words, ' ') == word) return true;
  }
  return false;
}

constexpr auto operations = std::to_array<Operation>({
    {"GET", "/api/replicas", "", observing_all, get_replicas},
    {"GET", "/api/plugins", "", observing_all, get_plugins},
    {"GET", "/api/doctor", "", observing_all, get_diagnosis},
    {"GET", "/api/topics", "topic", observing_topic, get_topics},
    {"GET", "/api/groups", "group", observing_group, get_groups},
    {"GET", "/api/messages", "topic id key from", reading_topic, get_messages, true},
    {"GET", "/api/explain", "topic id", observing_topic, get_explanation},
    {"GET", "/api/dead-letters", "group", reading_dead_letters, get_dead_letters, true},
    {"POST", "/api/reset", "group topic to", managing_group, post_reset},
    {"POST", "/api/redrive", "group id to_topic", redriving, post_redrive},
    {"POST", "/api/send", "topic messages delay_ms", publishing, post_send},
    {"POST", "/api/purge", "topic broker", purging, post_purge},
    {"GET", "/api/timers", "topic count after", reading_pending, get_pending<PendingKind::timer>},
    {"POST", "/api/timers/cancel", "topic id", ending_pending,
     post_pending<PendingChange::Action::cancel_timer>},
    {"GET", "/api/transactions", "topic count after", reading_pending,
     get_pending<PendingKind::transaction>},
    {"POST", "/api/transactions/commit", "topic id", ending_pending,
     post_pending<PendingChange::Action::commit>},
    {"POST", "/api/transactions/rollback", "topic id", ending_pending,
     post_pending<PendingChange::Action::roll_back>},
    {"GET", "/api/backlog", "broker", observing_all, get_backlog},
    {"POST", "/api/drain", "broker force undo", managing_all, post_drain},
    {"POST", "/api/transfer", "broker to", managing_all, post_transfer},
    {"POST", "/api/forget", "broker replica", managing_all, post_forget},
    {"GET", "/api/archive", "", observing_all, get_archives},
    {"POST", "/api/archive/adopt", "broker force", adopting, post_adopt},
});

}  // namespace

Result<Arguments> Arguments::of(const Request& request, std::string_view names) {
  // A property of one of the "messages" lies deepest.
  bool is_flat = true;
  const auto shallow = [&](int depth, Json::parse_event_t, const Json&) {
    return is_flat = is_flat && depth <= 4;
  };
  const Json given = request.method == "GET"
                         ? Json(request.query)
                         : Json::parse(request.body, shallow, /*allow_exceptions=*/false);
  if (!is_flat)
    return Error{Cause::invalid_argument,
                 "the body is nested too deeply. Give only the arguments."};
  if (!given.is_object()) return Error{Cause::invalid_argument, "the body must be a JSON object."};
  Arguments arguments{.stop = request.stop};
  const std::map<std::string, std::string*> texts{{"topic", &arguments.topic},
                                                  {"group", &arguments.group},
                                                  {"id", &arguments.id},
                                                  {"key", &arguments.key},
                                                  {"from", &arguments.from},
                                                  {"to", &arguments.to},
                                                  {"broker", &arguments.broker},
                                                  {"after", &arguments.after},
                                                  {"count", &arguments.count},
                                                  {"replica", &arguments.replica},
                                                  {"delay_ms", &arguments.delay_ms}};
  const std::map<std::string, bool*> flags{
      {"to_topic", &arguments.to_topic}, {"force", &arguments.force}, {"undo", &arguments.undo}};
  for (const auto& [name, value] : given.items()) {
    if (!is_among(name, names)) {
      return Error{Cause::invalid_argument,
                   fmt::format("{} has no argument \"{:.64}\". It takes: {}.", request.path, name,
                               names.empty() ? "none" : names)};
    }
    if (name == "messages") {
      arguments.messages = value;
    } else if (flags.contains(name) && value.is_boolean()) {
      *flags.at(name) = value;
    } else if (texts.contains(name) && (value.is_string() || value.is_number_integer())) {
      *texts.at(name) = value.is_string() ? value.get<std::string>() : value.dump();
    } else {
      return Error{Cause::invalid_argument,
                   fmt::format("\"{}\" must be {}.", name,
                               texts.contains(name) ? "a text" : "true or false, in JSON")};
    }
  }
  return arguments;
}

const Operation* find_operation(std::string_view path) {
  const auto* found = std::ranges::find(operations, path, &Operation::path);
  return found == operations.end() ? nullptr : found;
}

}  // namespace keel::http
