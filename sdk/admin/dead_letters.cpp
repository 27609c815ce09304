#include "admin/dead_letters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <keel/names.hpp>
#include <limits>
#include <set>

#include "admin/copy.hpp"
#include "admin/groups.hpp"
#include "admin/scan.hpp"
#include "client/queue_reader.hpp"
#include "common/broker_properties.hpp"
#include "common/limits.hpp"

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

Result<PendingRanges> find_pending_of_known(Cluster& cluster, const std::string& group) {
  const Result<Group> known = find_group(cluster, group, Replica::master_or_slave);
  return known ? find_pending(cluster, group) : known.error();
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
    for (client::Received& message : messages) {
      const auto original = message.system_properties.find(std::string{property::retry_topic});
      if (original != message.system_properties.end()) message.topic = original->second;
    }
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

/// One run of `redrive`.
struct RedriveRun {
  Cluster& cluster;
  const Redrive& wanted;
  const OnProgress& on_progress;
  PendingRanges pending;
  std::int64_t total = count_of(pending);
  std::int64_t redriven = 0;
  std::int64_t refused = 0;
  /// Why the first of those was refused.
  std::string refusal = {};
  std::optional<client::Producer> producer = {};

  Status redrive_all() {
    for (auto queue = pending.begin(); queue != pending.end();) {
      const Status done =
          in_broker(queue->first, {queue->second.front().from, queue->second.back().end});
      if (!done && done.error().cause != Cause::unsupported) return done;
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
      if (!done && done.error().cause == Cause::unsupported) done = from_here(*found);
      return done ? Result<bool>{false} : done.error();
    };
    return scan_dead_letters(cluster, wanted.group, pending, visit);
  }

  Status in_broker(const Queue& queue, OffsetRange range) {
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
      const Result<QueueOffset> next = cluster.session().call(
          *address,
          requests::Redrive{wanted.group, queue.id, range.from, range.end, wanted.to_topic},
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
  Json rows = Json::array();
  for (const auto& [group, count] : counts)
    rows.push_back({{"group", group}, {"dead_letters", count}});
  return rows;
}

Result<std::vector<Preview>> list_dead_letters(Cluster& cluster, const std::string& group,
                                               std::size_t most, std::size_t max_body_bytes) {
  const Result<PendingRanges> pending = find_pending_of_known(cluster, group);
  if (!pending) return pending.error();
  std::vector<Preview> found;
  const Status scanned = scan_dead_letters(
      cluster, group, *pending, [&](std::vector<client::Received>& messages) -> Result<bool> {
        messages.resize(std::min(messages.size(), most - found.size()));
        for (client::Received& message : messages)
          found.emplace_back(std::move(message), max_body_bytes);
        return found.size() < most;
      });
  if (!scanned) return scanned.error();
  return found;
}

Result<Json> redrive(Cluster& cluster, const Redrive& redrive, const OnProgress& on_progress) {
  Result<PendingRanges> pending = find_pending_of_known(cluster, redrive.group);
  if (!pending) return pending.error();
  RedriveRun run{cluster, redrive, on_progress, std::move(*pending)};
  if (const Status done = redrive.id.empty() ? run.redrive_all() : run.redrive_one(); !done) {
    if (run.redriven == 0) return done.error();
    return Error{done.error().cause,
                 fmt::format("stopped after {} messages: {}", run.redriven, done.error().message)};
  }
  if (run.refused > 0) {
    return Error{Cause::forbidden, fmt::format("redrove {} and left {} in the dead letters: {}",
                                               run.redriven, run.refused, run.refusal)};
  }
  if (run.redriven > 0 || redrive.id.empty()) {
    return Json{{"group", redrive.group}, {"redriven", run.redriven}};
  }
  return Error{Cause::not_found,
               fmt::format("group \"{0}\" has no dead letter \"{1}\". See `keel dlq list {0}`.",
                           redrive.group, redrive.id)};
}

}  // namespace keel::admin
