#include "admin/dead_letters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <keel/client/producer.hpp>
#include <keel/names.hpp>
#include <keel/services/deferring.hpp>
#include <limits>

#include "admin/browse.hpp"
#include "admin/copy.hpp"
#include "admin/groups.hpp"
#include "admin/scan.hpp"
#include "admin/summaries.hpp"
#include "client/queue_reader.hpp"
#include "common/limits.hpp"
#include "common/text.hpp"

namespace keel::admin {
namespace {

ScanRange dead_letters_of(const std::string& group) {
  return {.topic = dead_letter_topic(group), .group = group};
}

/// The parts of each queue that have not been redriven, in order.
using PendingRanges = std::map<Queue, std::vector<OffsetRange>>;

/// Apache's brokers record only the group's offset, at which `span` starts.
Result<std::vector<OffsetRange>> pending_in(Cluster& cluster, const std::string& group,
                                            const Queue& queue, OffsetRange span) {
  const Result<std::string> address = cluster.routes().address_of(queue, Replica::master_or_slave);
  if (!address) return address.error();
  const auto body = cluster.read({.address = *address}, requests::Redriven{group, queue.id});
  if (!body && body.error().cause != Cause::unsupported) return body.error();

  std::vector<OffsetRange> pending;
  if (body) {
    const auto reply = remoting::from_json<requests::Redriven::Reply>(body->root());
    for (const auto& redriven : reply.ranges) {
      const QueueOffset end = std::min<QueueOffset>(redriven.first, span.end);
      if (span.from < end) pending.push_back({span.from, end});
      span.from = std::max<QueueOffset>(span.from, redriven.end);
    }
  }
  if (span.from < span.end) pending.push_back(span);
  return pending;
}

/// The topic exists only once a message has died.
Result<PendingRanges> find_pending(Cluster& cluster, const std::string& group) {
  PendingRanges pending;
  const auto spans = measure(cluster, dead_letters_of(group));
  if (!spans) return spans.error().cause == Cause::no_such_topic ? Result{pending} : spans.error();
  for (const auto& [queue, span] : *spans) {
    if (span.from == span.end) continue;
    Result<std::vector<OffsetRange>> ranges = pending_in(cluster, group, queue, span);
    if (!ranges) return ranges.error();
    if (!ranges->empty()) pending[queue] = std::move(*ranges);
  }
  return pending;
}

std::int64_t count_of(const PendingRanges& pending) {
  std::int64_t count = 0;
  for (const auto& [queue, ranges] : pending) {
    for (const OffsetRange& range : ranges) count += range.end - range.from;
  }
  return count;
}

bool is_pending(const PendingRanges& pending, const client::Received& message) {
  const auto ranges = pending.find(message.queue);
  if (ranges == pending.end()) return false;
  const auto range =
      std::ranges::upper_bound(ranges->second, message.offset, {}, &OffsetRange::end);
  return range != ranges->second.end() && range->from <= message.offset;
}

Status scan_dead_letters(Cluster& cluster, const std::string& group, const PendingRanges& pending,
                         ScanVisitor visit, const OnProgress& on_progress = {}) {
  if (pending.empty()) return {};
  const auto restore_topics = [&](std::vector<client::Received>& messages) {
    std::erase_if(messages, [&](const auto& message) { return !is_pending(pending, message); });
    std::ranges::for_each(messages, restore_topic);
    return visit(messages);
  };
  return scan(cluster, dead_letters_of(group), restore_topics, on_progress);
}

Status retry_once_more(Cluster& cluster, const std::string& group,
                       const client::Received& message) {
  const Result<std::string> address = cluster.routes().address_of(message.queue, Replica::master);
  if (!address) return address.error();
  const requests::SendBack request{group, message.position, requests::SendBack::shortest_delay,
                                   std::numeric_limits<std::int32_t>::max()};
  return cluster.change({.address = *address}, request);
}

Status send_again(client::Producer& producer, const client::Received& message) {
  const Result<client::Message> copy = copy_of(message, message.topic);
  if (!copy) return copy.error();
  const Result<client::Receipt> receipt = producer.send(*copy);
  return receipt ? Status{} : receipt.error();
}

/// For brokers that cannot list a topic.
Result<MessagePage> list_by_pulling(Cluster& cluster, const DeadLetterList& list) {
  const Result<PendingRanges> pending = find_pending(cluster, list.group);
  if (!pending) return pending.error();
  MessagePage page{.total = count_of(*pending)};
  const Status scanned = scan_dead_letters(
      cluster, list.group, *pending, [&](std::vector<client::Received>& messages) -> Result<bool> {
        return take_previews(messages, list.paging, page);
      });
  if (!scanned) return scanned.error();
  return page;
}

Result<std::map<std::string, std::int64_t>> count_group_by_group(Cluster& cluster) {
  const Result<JsonDocument> topics = cluster.session().call_name_server(RequestCode::all_topics);
  if (!topics) return topics.error();
  std::map<std::string, std::int64_t> counts;
  for (const JsonValue topic : (*topics)["topicList"].items()) {
    if (!topic.text().starts_with(dead_letter_prefix)) continue;
    const std::string group{topic.text().substr(dead_letter_prefix.size())};
    const Result<std::int64_t> count = count_dead_letters(cluster, group);
    if (!count) return count.error();
    if (*count > 0) counts[group] = *count;
  }
  return counts;
}

std::string ref_of(const client::Received& message) {
  return fmt::format("{}:{}:{}:{}", message.queue.id, message.offset, message.position,
                     message.queue.broker);
}

/// The position of each chosen offset, in each queue.
using ChosenByQueue = std::map<Queue, std::map<QueueOffset, Position>>;

Result<ChosenByQueue> read_refs(const Redrive& wanted) {
  if (wanted.refs.size() > max_chosen_dead_letters) {
    return Error{Cause::invalid_argument,
                 fmt::format("choose at most {} dead letters at once.", max_chosen_dead_letters)};
  }
  ChosenByQueue chosen;
  for (const std::string& ref : wanted.refs) {
    std::string_view rest = ref;
    const auto queue = parse_number<std::int32_t>(take_until(rest, ':'));
    const auto offset = parse_number<QueueOffset>(take_until(rest, ':'));
    const auto position = parse_number<Position>(take_until(rest, ':'));
    if (!queue || !offset || *offset < 0 || *offset == INT64_MAX || !position || rest.empty()) {
      return Error{
          Cause::invalid_argument,
          fmt::format(R"("{:.200}" is no dead letter's ref. Take it from the list.)", ref)};
    }
    chosen[{dead_letter_topic(wanted.group), std::string{rest}, *queue}][*offset] = *position;
  }
  return chosen;
}

/// One run of `redrive` or, with its code, of `discard_dead_letters`.
struct RedriveRun {
  Cluster& cluster;
  const Redrive& wanted;
  const OnProgress& on_progress;
  RequestCode code = RequestCode::keel_redrive;
  PendingRanges pending = {};
  std::int64_t total = 0;
  std::int64_t redriven = 0;
  std::int64_t refused = 0;
  /// Why the first of those was refused.
  std::string refusal = {};
  std::optional<client::Producer> producer = {};

  Status run() {
    const Result<Group> known = find_group(cluster, wanted.group, Replica::master_or_slave);
    if (!known) return known.error();
    Status done = wanted.refs.empty() ? redrive_pending() : redrive_chosen();
    if (!done && redriven == 0) return done;
    if (!done) {
      return Error{done.error().cause,
                   fmt::format("stopped after {} messages: {}", redriven, done.error().message)};
    }
    if (refused > 0) {
      return Error{Cause::forbidden, fmt::format("redrove {} and left {} in the dead letters: {}",
                                                 redriven, refused, refusal)};
    }
    if (wanted.id.empty() && wanted.refs.empty()) {
      return cluster.check_none_absent(fmt::format(
          "this is done for {} dead letters, but not on {{}}, which is stopped. Repeat it once "
          "that is back.",
          redriven));
    }
    if (redriven > 0) return {};
    return cluster.unless_absent(Error{
        Cause::not_found,
        fmt::format("group \"{0}\" has no dead letter {1}. See `keel dlq list {0}`.", wanted.group,
                    wanted.id.empty() ? "left of those that were chosen"
                                      : fmt::format("\"{:.200}\"", wanted.id))});
  }

  /// Whether the outcome of `in_broker` leaves the work to `from_here`.
  bool falls_to_us(const Status& done) const {
    return !done && done.error().cause == Cause::unsupported && code == RequestCode::keel_redrive;
  }

  Status redrive_chosen() {
    const Result<ChosenByQueue> chosen = read_refs(wanted);
    if (!chosen) return chosen.error();
    total = std::ssize(wanted.refs);
    for (const auto& [queue, positions] : *chosen) {
      std::string listed;
      for (const auto& [offset, position] : positions)
        listed += fmt::format("{} {} ", offset, position);
      const OffsetRange range{positions.begin()->first, positions.rbegin()->first + 1};
      if (Status done = in_broker(queue, range, listed); !done) return done;
    }
    return {};
  }

  Status redrive_pending() {
    Result<PendingRanges> found = find_pending(cluster, wanted.group);
    if (!found) return found.error();
    pending = std::move(*found);
    total = count_of(pending);
    return wanted.id.empty() ? redrive_all() : redrive_one();
  }

  Status redrive_all() {
    for (auto queue = pending.begin(); queue != pending.end();) {
      const Status done =
          in_broker(queue->first, {queue->second.front().from, queue->second.back().end});
      if (!done && !falls_to_us(done)) return done;
      queue = done ? pending.erase(queue) : std::next(queue);
    }
    client::QueueReader reading{cluster.session(), cluster.routes(), wanted.group};
    const auto visit = [&](std::vector<client::Received>& messages) -> Result<bool> {
      for (const client::Received& message : messages) {
        Status sent = from_here(message);
        if (sent) sent = reading.commit(message.queue, message.offset + 1).get();
        if (!sent) return sent.error();
      }
      return true;
    };
    return scan_dead_letters(cluster, wanted.group, pending, visit, on_progress);
  }

  Status redrive_one() {
    const auto visit = [&](std::vector<client::Received>& messages) -> Result<bool> {
      const auto found = std::ranges::find(messages, wanted.id, &client::Received::id);
      if (found == messages.end()) return true;
      Status done = in_broker(found->queue, {found->offset, found->offset + 1});
      if (falls_to_us(done)) done = from_here(*found);
      return done ? Result<bool>{false} : done.error();
    };
    return scan_dead_letters(cluster, wanted.group, pending, visit);
  }

  Status in_broker(const Queue& queue, OffsetRange range, std::string_view chosen = {}) {
    const Result<std::string> address = cluster.routes().address_of(queue, Replica::master);
    if (!address) return address.error();
    const auto count_step = [&](const remoting::Command& reply) -> Result<QueueOffset> {
      const auto step = remoting::read_reply<requests::Redrive::Reply>(reply);
      if (!step) return step.error();
      redriven += step->redriven;
      refused += step->refused;
      if (refusal.empty()) refusal = step->body;
      return QueueOffset{step->next};
    };
    while (range.from < range.end) {
      const Result<QueueOffset> next =
          cluster.session().call(*address,
                                 requests::Redrive{code, wanted.group, queue.id, range.from,
                                                   range.end, wanted.to_topic, chosen},
                                 count_step);
      if (!next) return next.error();
      range.from = std::max(*next, range.from + 1);
      if (on_progress) on_progress(redriven + refused, total);
    }
    return {};
  }

  /// For a broker that cannot redrive by itself.
  Status from_here(const client::Received& message) {
    if (wanted.to_topic && !producer) {
      auto created = client::Producer::create(
          {.connection = cluster.connection(), .max_message_bytes = largest_message_bytes});
      if (!created) return created.error();
      producer.emplace(std::move(*created));
    }
    Status sent =
        producer ? send_again(*producer, message) : retry_once_more(cluster, wanted.group, message);
    if (sent) ++redriven;
    return sent;
  }
};

}  // namespace

Result<std::int64_t> count_dead_letters(Cluster& cluster, const std::string& group) {
  const Result<PendingRanges> pending = find_pending(cluster, group);
  if (!pending) return pending.error();
  return count_of(*pending);
}

Result<Json> list_groups_with_dead_letters(Cluster& cluster) {
  auto counts = dead_letter_counts(cluster);
  if (!counts && counts.error().cause == Cause::unsupported) counts = count_group_by_group(cluster);
  if (!counts) return counts.error();
  Json rows = Json::array();
  for (const auto& [group, count] : *counts)
    rows.push_back({{"group", group}, {"dead_letters", count}});
  return rows;
}

Result<MessagePage> list_dead_letters(Cluster& cluster, const DeadLetterList& list) {
  const Result<Group> known = find_group(cluster, list.group, Replica::master_or_slave);
  if (!known) return known.error();
  Result<MessagePage> page = browse_topic(cluster, {.topic = dead_letter_topic(list.group),
                                                    .from = list.from,
                                                    .filter = list.filter,
                                                    .paging = list.paging,
                                                    .only_dead_letters = true});
  // The topic exists only once a message has died.
  if (!page && page.error().cause == Cause::no_such_topic) return MessagePage{};
  const bool can_pull = !list.paging.newest_first && list.filter.expression == "*" &&
                        list.from.kind == client::Start::Kind::first;
  if (!page && page.error().cause == Cause::unsupported && can_pull)
    page = list_by_pulling(cluster, list);
  if (!page) return page;
  for (Preview& message : page->messages) {
    restore_topic(message);
    message.ref = ref_of(message);
  }
  return page;
}

Result<Json> redrive(Cluster& cluster, const Redrive& redrive, const OnProgress& on_progress) {
  RedriveRun run{cluster, redrive, on_progress};
  if (const Status done = run.run(); !done) return done.error();
  return Json{{"group", redrive.group}, {"redriven", run.redriven}};
}

Result<Json> discard_dead_letters(Cluster& cluster, const Discard& discard,
                                  const OnProgress& on_progress) {
  if (std::ranges::count(std::array{!discard.id.empty(), !discard.refs.empty(), discard.all},
                         true) != 1)
    return Error{Cause::invalid_argument, "give exactly one of id, refs and all."};
  const Redrive which{.group = discard.group, .id = discard.id, .refs = discard.refs};
  RedriveRun run{cluster, which, on_progress, RequestCode::keel_discard};
  if (const Status done = run.run(); !done) return done.error();
  return Json{{"group", discard.group}, {"discarded", run.redriven}};
}

}  // namespace keel::admin
