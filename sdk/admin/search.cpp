#include "admin/search.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <keel/names.hpp>
#include <limits>

#include "admin/browse.hpp"
#include "admin/message_merge.hpp"
#include "client/records.hpp"
#include "common/hex.hpp"
#include "common/text.hpp"

namespace keel::admin {
namespace {

using Found = std::vector<Preview>;

/// Apache's brokers give only so many of a key's messages in a topic, the newest.
constexpr std::int32_t most_found_by_apache = 64;

Result<std::vector<Broker>> brokers_to_search(Cluster& cluster, const Search& search) {
  Result<std::vector<Broker>> brokers =
      search.topic.empty() ? cluster.brokers(Replica::master_or_slave)
                           : cluster.brokers_of(search.topic, Replica::master_or_slave);
  if (!brokers) return brokers;
  const Status named = keep_named_broker(*brokers, search.place.broker);
  return named ? brokers : named.error();
}

Result<std::vector<std::string>> topics_to_search(Cluster& cluster, const Broker& broker,
                                                  const Search& search) {
  if (!search.topic.empty()) return std::vector{search.topic};
  const Result<Listing> topics = cluster.topics_on(broker);
  if (!topics) return topics.error();
  std::vector<std::string> names;
  for (const auto& [name, settings] : *topics) {
    if (!is_hidden_topic(name)) names.push_back(name);
  }
  return names;
}

Status add_indexed(Cluster& cluster, const Broker& broker, const Search& search, Found& found) {
  const std::string key = search.id + search.key;
  const requests::FindByKey request{
      search.topic,        key, !search.id.empty(), 0, std::numeric_limits<TimeMs>::max(),
      most_found_by_apache};
  const auto keep = [&](client::Received& message) {
    // Apache's index holds only hashes.
    const bool matches = search.id.empty()
                             ? includes_key(absl::StrJoin(message.keys, " "), search.key)
                             : message.id == search.id;
    if (matches && message.queue.topic == search.topic)
      found.emplace_back(std::move(message), search.paging.max_body_bytes);
    return true;
  };
  const auto read = [&](const remoting::Command& reply) {
    const Status status = remoting::read_status(reply);
    return status ? client::decode_each(reply.body, broker.name, keep) : status;
  };
  const Status listed = cluster.session().call(broker.address, request, read);
  return !listed && listed.error().cause == Cause::not_found ? Status{} : listed;
}

/// For a broker that cannot list a key's messages. It is asked for all that it gives, each time.
Result<BrokerPart> part_by_finding(Cluster& cluster, const Broker& broker, Search search,
                                   std::optional<Position> mark, std::string& warning) {
  const auto topics = topics_to_search(cluster, broker, search);
  if (!topics) return topics.error();
  Found found;
  for (const std::string& topic : *topics) {
    const std::size_t before = found.size();
    search.topic = topic;
    if (const Status asked = add_indexed(cluster, broker, search, found); !asked)
      return asked.error();
    if (found.size() - before < most_found_by_apache) continue;
    warning = fmt::format("there may be more: {} gives only the newest {} of a topic.", broker.name,
                          most_found_by_apache);
  }
  const bool newest_first = search.paging.newest_first;
  std::ranges::sort(found, {}, &Preview::position);
  const Position next = newest_first || found.empty() ? 0 : found.back().position + 1;
  if (newest_first) std::ranges::reverse(found);
  std::erase_if(found,
                [&](const Preview& one) { return mark && (one.position < *mark) != newest_first; });
  return BrokerPart{std::move(found), next};
}

Result<MessagePage> list_by_key(Cluster& cluster, const std::vector<Broker>& brokers,
                                const Search& search) {
  const std::string key = search.id + search.key;
  std::string warning;
  Result<MessagePage> page =
      merge_parts(brokers, search.paging, [&](const Broker& broker, std::optional<Position> mark) {
        const requests::ListByKey request{search.topic, key, !search.id.empty(),
                                          step_for(search.paging, mark)};
        Result<BrokerPart> part =
            ask_for_part(cluster, broker, request, search.paging.max_body_bytes);
        if (part || part.error().cause != Cause::unsupported) return part;
        return part_by_finding(cluster, broker, search, mark, warning);
      });
  if (page) page->warning = warning;
  return page;
}

/// The first copy that lies in the search's queue, and at its offset if it has one.
Result<MessagePage> pick_copy(Cluster& cluster, const std::vector<Broker>& brokers, Search search) {
  const Paging wanted = search.paging;
  const auto is_wanted = [&](const Preview& copy) {
    return !copy.pending && copy.queue.id == search.place.queue &&
           copy.offset == search.place.offset.value_or(copy.offset);
  };
  search.paging = {.count = ListingStep::max_count, .max_body_bytes = 0};
  do {
    const Result<MessagePage> copies = list_by_key(cluster, brokers, search);
    if (!copies) return copies.error();
    const auto copy = std::ranges::find_if(copies->messages, is_wanted);
    search.paging.after = copies->next;
    if (copy == copies->messages.end()) continue;

    const Broker& holder = *std::ranges::find(brokers, copy->queue.broker, &Broker::name);
    ListMarks marks;
    marks.set(holder, copy->position);
    search.paging = {.count = 1, .after = marks.text(), .max_body_bytes = wanted.max_body_bytes};
    Result<MessagePage> page = list_by_key(cluster, {holder}, search);
    if (page) page->next.clear();
    return page;
  } while (!search.paging.after.empty());
  return MessagePage{};
}

/// A broker's id is its address and a position. The address is compared, and never dialled.
void add_positioned(Cluster& cluster, const Broker& broker, const Search& search, Found& found) {
  const Result<Position> position = remoting::read_position(search.id);
  const bool has_ipv4_or_6 = search.id.size() == 32 || search.id.size() == 56;
  if (!position || !has_ipv4_or_6) return;
  const std::string host = bytes_from_hex(search.id.substr(0, search.id.size() - 16));
  const auto read = [&](const remoting::Command& reply) -> Result<client::Received> {
    constexpr std::size_t hosts_end = 96;
    std::string_view body = reply.body;
    const std::optional<Message> record = next_record(body);
    if (!record || (!search.topic.empty() && record->topic != search.topic) ||
        reply.body.substr(0, hosts_end).find(host) == std::string_view::npos) {
      return Error{Cause::not_found, {}};
    }
    return client::decode_record(*record, broker.name);
  };
  // Brokers have no separate code for "no message starts there", so any error counts as that.
  Result<client::Received> message =
      cluster.session().call(broker.address, requests::FindById{*position}, read);
  if (message) found.emplace_back(std::move(*message), search.paging.max_body_bytes);
}

Result<Json> explain_by_unique_key(Cluster& cluster, const Search& search) {
  const auto brokers = brokers_to_search(cluster, search);
  if (!brokers) return brokers.error();
  Json rows = Json::array();
  for (const Broker& broker : *brokers) {
    const auto answer = cluster.read(broker, requests::ExplainById{search.id, search.topic});
    if (!answer && answer.error().cause == Cause::unsupported) continue;  // Apache's.
    if (!answer) return answer.error();
    for (const JsonValue one : (*answer)["groups"].items()) {
      const client::Time until{client::Duration{one["until"].as<TimeMs>().value_or(0)}};
      rows.push_back({{"topic", one["topic"].text()},
                      {"broker", broker.name},
                      {"group", one["group"].text()},
                      {"state", one["state"].text()},
                      {"until", time_json(until)},
                      {"detail", one["detail"].text()}});
    }
  }
  return rows;
}

}  // namespace

Result<MessagePage> find_messages(Cluster& cluster, const Search& search) {
  if (search.place.offset && !search.place.queue)
    return Error{Cause::invalid_argument, "an offset needs its queue. Name that too."};
  const auto brokers = brokers_to_search(cluster, search);
  if (!brokers) return brokers.error();
  Result<MessagePage> page = search.place.queue ? pick_copy(cluster, *brokers, search)
                                                : list_by_key(cluster, *brokers, search);
  if (!page || !page->next.empty() || !search.paging.after.empty()) return page;
  for (const Broker& broker : *brokers) {
    if (page->messages.empty()) add_positioned(cluster, broker, search, page->messages);
  }
  if (!page->messages.empty()) return page;
  return cluster.unless_absent(Error{
      Cause::not_found,
      fmt::format("no message {}has the {} \"{:.200}\". It may have expired, or been withdrawn.",
                  search.topic.empty() ? "" : fmt::format("of topic \"{}\" ", search.topic),
                  search.id.empty() ? "key" : "id", search.id + search.key)});
}

Result<std::string> read_whole_body(Cluster& cluster, const std::string& topic,
                                    const std::string& id, const MessagePlace& place) {
  if (id.empty() && !place.offset)
    return Error{Cause::invalid_argument, "give the message's id, or its queue and offset."};
  const Paging one{.count = 1};
  Result<MessagePage> page =
      id.empty() ? browse_topic(cluster, {.topic = topic, .place = place, .paging = one})
                 : find_messages(cluster, {topic, id, {}, one, place});
  if (!page) return page.error();
  if (page->messages.empty() || (id.empty() && page->messages.front().offset != place.offset)) {
    return Error{Cause::not_found,
                 fmt::format("topic \"{}\" has no message there. It may have expired.", topic)};
  }
  return std::move(page->messages.front().body);
}

Result<Json> explain_message(Cluster& cluster, const Search& search) {
  Result<Json> rows = explain_by_unique_key(cluster, search);
  if (!rows || !rows->empty()) return rows;
  // It may be the broker's id.
  const Result<MessagePage> found =
      find_messages(cluster, {search.topic, search.id, {}, {.count = 1, .max_body_bytes = 0}});
  if (!found) return found.error();
  if (!found->messages.empty())
    rows = explain_by_unique_key(cluster, {search.topic, found->messages.front().id});
  if (!rows || !rows->empty()) return rows;
  return Error{
      Cause::not_found,
      fmt::format("message {:.200} cannot be explained: it was recalled or rolled back, its first "
                  "copy has expired or went with its topic, or it is on a broker that is not Keel.",
                  search.id)};
}

}  // namespace keel::admin
