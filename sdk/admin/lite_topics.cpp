#include "admin/lite_topics.hpp"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <keel/services/lite_topics.hpp>

#include "remoting/requests/summaries.hpp"

namespace keel::admin {
namespace {

/// A lite topic's name, and its broker group's.
using LitePlace = std::pair<std::string, std::string>;

std::string lite_cursor_of(const LitePlace& place) {
  return place.first + "." + absl::WebSafeBase64Escape(place.second);
}

Result<LitePlace> read_lite_cursor(const std::string& cursor) {
  const std::size_t dot = cursor.find('.');
  LitePlace place{cursor.substr(0, dot), {}};
  if (cursor.empty() || (dot != std::string::npos && is_lite_topic_name(place.first) &&
                         absl::WebSafeBase64Unescape(cursor.substr(dot + 1), &place.second))) {
    return place;
  }
  return Error{Cause::invalid_argument,
               "\"after\" is not from a list of lite topics. Give what the last page gave."};
}

Status check_lite_list(const LiteTopicList& list) {
  if (list.count < 1 || list.count > LiteTopicList::max_count) {
    return Error{Cause::invalid_argument,
                 fmt::format("a page cannot have {} lite topics. Ask for 1 to {}.", list.count,
                             LiteTopicList::max_count)};
  }
  return client::check_name("topic", list.parent);
}

}  // namespace

Result<LiteTopicPage> list_lite_topics(Cluster& cluster, const LiteTopicList& list) {
  if (const Status valid = check_lite_list(list); !valid) return valid.error();
  const Result<LitePlace> after = read_lite_cursor(list.after);
  if (!after) return after.error();
  const auto brokers = cluster.brokers_of(list.parent, Replica::master_or_slave);
  if (!brokers) return brokers.error();

  const auto precedes = [&](const LitePlace& one, const LitePlace& other) {
    return list.is_descending ? other < one : one < other;
  };
  std::map<LitePlace, Json, decltype(precedes)> found{precedes};
  // No name is longer, so this much of a longer prefix matches nothing either.
  const std::string prefix = list.prefix.substr(0, max_lite_topic_bytes + 1);
  // The first may be the last page's last, and one more tells whether another page follows.
  const requests::ListLiteTopics request{list.parent, prefix, after->first, list.is_descending,
                                         static_cast<std::int32_t>(list.count + 2)};
  for (const Broker& broker : *brokers) {
    const Result<JsonDocument> body = cluster.read(broker, request);
    if (!body) return body.error();
    const auto reply = remoting::from_json<requests::ListLiteTopics::Reply>(body->root());
    for (const auto& one : reply.entries) {
      const LitePlace place{std::string{one.name}, broker.name};
      if (!list.after.empty() && !precedes(*after, place)) continue;
      const QueueBounds bounds{one.start, one.end};
      found[place] = {
          {"lite_topic", place.first},
          {"broker", place.second},
          {"messages", bounds.end - bounds.start},
          {"start", bounds.start},
          {"end", bounds.end},
          {"last_stored_at", time_json(client::Time{client::Duration{TimeMs{one.last_stored}}})}};
    }
  }
  LiteTopicPage page;
  for (auto& [place, row] : found) {
    page.rows.push_back(std::move(row));
    if (page.rows.size() < list.count) continue;
    if (found.size() > list.count) page.next = lite_cursor_of(place);
    break;
  }
  return page;
}

}  // namespace keel::admin
