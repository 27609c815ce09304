#include "admin/browse.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "admin/message_merge.hpp"
#include "admin/scan.hpp"
#include "client/queue_reader.hpp"

namespace keel::admin {
namespace {

Result<std::vector<Broker>> brokers_to_browse(Cluster& cluster, const Browse& browse) {
  const MessagePlace& place = browse.place;
  if (const Status valid = client::check_filter(browse.filter); !valid) return valid.error();
  if (place.offset && !place.queue)
    return Error{Cause::invalid_argument, "an offset needs its queue. Name that too."};
  Result<std::vector<Broker>> brokers = cluster.brokers_of(browse.topic, Replica::master_or_slave);
  if (!brokers) return brokers;
  if (const Status named = keep_named_broker(*brokers, place.broker); !named) return named.error();
  if (!place.queue || brokers->size() <= 1) return brokers;
  return Error{Cause::invalid_argument,
               fmt::format("topic \"{}\" is on {} broker groups. Name the one that has the queue.",
                           browse.topic, brokers->size())};
}

/// The result borrows from both.
requests::ListTopic list_request(const Browse& browse, const client::ParsedFilter& filter) {
  const bool has_time = browse.from.kind == client::Start::Kind::time;
  return {.topic = browse.topic,
          .queue_id = browse.place.queue,
          .offset = browse.place.offset,
          .time = has_time ? std::optional<TimeMs>{browse.from.time.time_since_epoch().count()}
                           : std::nullopt,
          .lowest = 0,
          .filter_type = filter.type(),
          .filter = filter.expression(),
          .only_dead_letters = browse.only_dead_letters,
          .step = {}};
}

/// For brokers that cannot list a topic. It gives one page, in no order across queues.
Result<MessagePage> browse_by_pulling(Cluster& cluster, const Browse& browse) {
  MessagePage page;
  const auto take = [&](std::vector<client::Received>& messages) -> Result<bool> {
    return take_previews(messages, browse.paging, page);
  };
  const Status scanned = scan(cluster, {browse.topic, browse.filter, browse.from}, take);
  if (!scanned) return scanned.error();
  return page;
}

}  // namespace

Result<MessagePage> browse_topic(Cluster& cluster, const Browse& browse) {
  const Result<std::vector<Broker>> brokers = brokers_to_browse(cluster, browse);
  if (!brokers) return brokers.error();
  const Paging& paging = browse.paging;
  const bool starts_at_end = browse.from.kind == client::Start::Kind::last && !browse.place.offset;
  const client::ParsedFilter filter{browse.filter};
  requests::ListTopic request = list_request(browse, filter);
  Result<MessagePage> page =
      merge_parts(*brokers, paging, [&](const Broker& broker, std::optional<Position> mark) {
        if (!mark && starts_at_end && !paging.newest_first) mark = INT64_MAX;
        request.step = step_for(paging, mark);
        return ask_for_part(cluster, broker, request, paging.max_body_bytes);
      });
  const bool can_pull = !paging.newest_first && !browse.only_dead_letters && !browse.place.queue &&
                        browse.place.broker.empty();
  if (page || page.error().cause != Cause::unsupported || !can_pull) return page;
  return browse_by_pulling(cluster, browse);
}

Result<MessagePage> follow_topic(Cluster& cluster, const Browse& browse) {
  const Result<std::vector<Broker>> brokers = brokers_to_browse(cluster, browse);
  if (!brokers) return brokers.error();
  Result<ListMarks> seen = ListMarks::parse(browse.paging.after);
  if (!seen) return seen.error();
  const Paging newest{browse.paging.count, {}, true, browse.paging.max_body_bytes};
  const client::ParsedFilter filter{browse.filter};
  requests::ListTopic request = list_request(browse, filter);
  request.time = std::optional<TimeMs>{};

  std::int64_t arrived = 0;
  Result<MessagePage> page =
      merge_parts(*brokers, newest, [&](const Broker& broker, std::optional<Position> /*mark*/) {
        const std::optional<Position> lowest = seen->of(broker);
        request.lowest = lowest.value_or(0);
        // Nothing lies below position 0, so the first call only learns where the log ends.
        request.step = step_for(newest, lowest ? std::nullopt : std::optional<Position>{0});
        Result<BrokerPart> part = ask_for_part(cluster, broker, request, newest.max_body_bytes);
        if (!part) return part;
        seen->set(broker, part->end);
        arrived += std::ssize(part->messages) + part->unexamined;
        part->has_more = false;
        return part;
      });
  if (!page) return page;
  if (!browse.paging.newest_first) std::ranges::reverse(page->messages);
  page->skipped = arrived - std::ssize(page->messages);
  page->next = seen->text();
  return page;
}

}  // namespace keel::admin
