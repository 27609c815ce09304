#include "routing/route_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <utility>

namespace keel::routing {
namespace {

/// No broker has a longer one.
constexpr std::size_t max_topic_bytes = 1'024;

Error stopping() { return {Cause::unavailable, "this node is stopping. Ask another."}; }

/// Ranks the reports about one broker group. The lowest rank is used.
auto rank(const RoutePart& part, std::size_t server) {
  return std::pair{!part.brokers.addresses.contains(master_id), server};
}

}  // namespace

void RouteCache::Entry::merge(std::size_t server, const Route& answer, TimeMs now) {
  for (auto& [name, heard] : sets) heard.missed_since = heard.missed_since.value_or(now);
  for (const RoutePart& part : answer) {
    const ReportedPart fresh{part, server, now};
    ReportedPart& heard = sets.try_emplace(part.brokers.identity.name, fresh).first->second;
    if (heard.server == server || std::abs(now - heard.at) > grace_ms ||
        rank(part, server) < rank(heard.part, heard.server)) {
      heard = fresh;
    }
    heard.missed_since.reset();
  }
  std::erase_if(sets, [now](const auto& set) {
    return std::abs(now - set.second.missed_since.value_or(now)) > grace_ms;
  });
}

Route RouteCache::Entry::route() const {
  Route parts;
  for (const auto& [name, heard] : sets) parts.push_back(heard.part);
  return parts;
}

RouteCache::Entry* RouteCache::use(std::string_view topic) {
  auto found = entries_.find(topic);
  if (found == entries_.end()) {
    if (topic.size() > max_topic_bytes) return nullptr;
    if (entries_.size() >= max_topics) {
      const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& entry) {
        return std::pair{!entry.second.waiting.empty(), entry.second.used};
      });
      if (!oldest->second.waiting.empty()) return nullptr;
      entries_.erase(oldest);
    }
    found = entries_.try_emplace(std::string{topic}).first;
    added_.notify_all();
  }
  found->second.used = host_.steady_ms();
  return &found->second;
}

std::optional<Result<Route>> RouteCache::answer_or_enqueue(std::string_view topic, Done& done) {
  const std::scoped_lock lock{mutex_};
  if (topic.size() > max_topic_bytes) return Route{};
  Entry* entry = use(topic);
  if (entry != nullptr && !entry->sets.empty()) return entry->route();
  if (is_closed_) return stopping();
  if (entry != nullptr && entry->failure) return *entry->failure;
  if (entry == nullptr || waiting_ >= max_waiting) {
    return Error{
        Cause::unavailable,
        fmt::format("{} look-ups wait for the name servers already. Try again later.", waiting_)};
  }
  entry->waiting.push_back(std::move(done));
  ++waiting_;
  return std::nullopt;
}

void RouteCache::find(std::string_view topic, Done done) {
  if (auto answer = answer_or_enqueue(topic, done)) done(std::move(*answer));
}

std::optional<Route> RouteCache::peek(std::string_view topic) {
  const std::scoped_lock lock{mutex_};
  const Entry* entry = use(topic);
  if (entry == nullptr || entry->sets.empty()) return std::nullopt;
  return entry->route();
}

void RouteCache::close() {
  std::unique_lock lock{mutex_};
  is_closed_ = true;
  std::vector<Done> waiting;
  for (auto& [topic, entry] : entries_)
    std::ranges::move(std::exchange(entry.waiting, {}), std::back_inserter(waiting));
  waiting_ = 0;
  lock.unlock();
  for (const Done& done : waiting) done(stopping());
}

std::vector<std::string> RouteCache::watched_topics() {
  const std::scoped_lock lock{mutex_};
  std::erase_if(entries_, [now = host_.steady_ms()](const auto& entry) {
    return entry.second.waiting.empty() && now - entry.second.used > longest_idle_ms;
  });
  std::vector<std::string> topics;
  topics.reserve(entries_.size());
  for (const auto& [topic, entry] : entries_) topics.push_back(topic);
  return topics;
}

std::vector<std::string> RouteCache::await_new_topics(std::size_t server,
                                                      Uplinks::Deadline deadline,
                                                      const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  std::vector<std::string> topics;
  added_.wait_until(lock, stop, deadline, [&] {
    for (const auto& [topic, entry] : entries_) {
      if (!entry.reported[server]) topics.push_back(topic);
    }
    return !topics.empty();
  });
  return topics;
}

void RouteCache::report(std::size_t server, std::string_view topic, const Result<Route>& route) {
  std::unique_lock lock{mutex_};
  const auto found = entries_.find(topic);
  if (found == entries_.end()) return;
  Entry& entry = found->second;

  // Once a server has denied the topic twice, a stalled server is no longer waited for.
  const bool is_second_denial = route && entry.denied[server];
  entry.reported.set(server);
  entry.denied.set(server, route && route->empty());
  if (route) entry.merge(server, *route, host_.steady_ms());
  if (entry.sets.empty() && entry.reported.count() < servers_ && !is_second_denial) return;

  entry.failure.reset();
  if (!route && entry.sets.empty() && entry.denied.none()) {
    entry.failure = {Cause::unavailable,
                     fmt::format("no name server answers for topic \"{}\": {}. Check "
                                 "broker.nameservers, and that they are running.",
                                 topic, route.error().message)};
  }
  const auto answer = entry.failure ? Result<Route>{*entry.failure} : entry.route();
  const std::vector<Done> waiting = std::exchange(entry.waiting, {});
  waiting_ -= waiting.size();
  // An unknown topic is not kept: it may be about to be created.
  if (answer && answer->empty()) entries_.erase(found);
  lock.unlock();
  for (const Done& done : waiting) done(answer);
}

}  // namespace keel::routing
