#include "admin/dead_letters.hpp"

#include <fmt/core.h>

#include <keel/names.hpp>
#include <limits>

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

/// The topic exists only once a message has died.
Status scan_dead_letters(Cluster& cluster, const std::string& group, ScanVisitor visit,
                         const OnProgress& on_progress = {}) {
  if (const auto known = find_group(cluster, group, Replica::master_or_slave); !known) {
    return known.error();
  }
  const auto restore_topics = [&](std::vector<client::Received>& messages) {
    for (client::Received& message : messages) {
      const auto original = message.system_properties.find(std::string{property::retry_topic});
      if (original != message.system_properties.end()) message.topic = original->second;
    }
    return visit(messages);
  };
  const Status scanned = scan(cluster, dead_letters_of(group), restore_topics, on_progress);
  return !scanned && scanned.error().cause == Cause::no_such_topic ? Status{} : scanned;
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
  // Not `no_such_topic`, which here would mean that there are no dead letters.
  return receipt ? Status{} : Error{Cause::unavailable, receipt.error().message};
}

}  // namespace

Result<std::int64_t> count_dead_letters(Cluster& cluster, const std::string& group) {
  const auto spans = measure(cluster, dead_letters_of(group));
  if (!spans && spans.error().cause != Cause::no_such_topic) return spans.error();
  return spans ? messages_in(*spans) : 0;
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
  std::vector<Preview> found;
  const Status scanned = scan_dead_letters(
      cluster, group, [&](std::vector<client::Received>& messages) -> Result<bool> {
        messages.resize(std::min(messages.size(), most - found.size()));
        for (client::Received& message : messages)
          found.emplace_back(std::move(message), max_body_bytes);
        return found.size() < most;
      });
  if (!scanned) return scanned.error();
  return found;
}

Result<Json> redrive(Cluster& cluster, const Redrive& redrive, const OnProgress& on_progress) {
  auto producer = client::Producer::create(
      {.connection = cluster.connection(), .max_message_bytes = largest_message_bytes});
  if (!producer) return producer.error();
  client::QueueReader reading{cluster.session(), cluster.routes(), redrive.group};
  const bool takes_all = redrive.id.empty();
  std::int64_t count = 0;

  const auto visit = [&](std::vector<client::Received>& messages) -> Result<bool> {
    for (const client::Received& message : messages) {
      if (!takes_all && message.id != redrive.id) continue;
      Status sent = redrive.to_topic ? send_again(*producer, message)
                                     : retry_once_more(cluster, redrive.group, message);
      if (sent && takes_all) sent = reading.commit(message.queue, message.offset + 1).get();
      if (!sent) return sent.error();
      ++count;
      if (!takes_all) return false;
    }
    return true;
  };
  if (const Status done = scan_dead_letters(cluster, redrive.group, visit, on_progress); !done) {
    if (count == 0) return done.error();
    return Error{done.error().cause,
                 fmt::format("stopped after {} messages: {}", count, done.error().message)};
  }
  if (count > 0 || takes_all) return Json{{"group", redrive.group}, {"redriven", count}};
  return Error{Cause::not_found,
               fmt::format("group \"{0}\" has no dead letter \"{1}\". See `keel dlq list {0}`.",
                           redrive.group, redrive.id)};
}

}  // namespace keel::admin
