#include "admin/messages.hpp"

#include <absl/strings/escaping.h>

#include <fmt/core.h>

#include <algorithm>
#include <keel/names.hpp>
#include <limits>

#include <absl/strings/str_join.h>
#include "client/records.hpp"
#include "common/text.hpp"

namespace keel::admin {
namespace {

using Found = std::vector<Preview>;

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
      search.topic, key, !search.id.empty(), 0, std::numeric_limits<TimeMs>::max(), most_found};
  const auto keep = [&](client::Received& message) {
    // Apache's index holds only hashes.
    const bool matches = search.id.empty()
                             ? includes_key(absl::StrJoin(message.keys, " "), search.key)
                             : message.id == search.id;
    if (matches && message.queue.topic == search.topic)
      found.emplace_back(std::move(message), search.max_body_bytes);
    return true;
  };
  const auto read = [&](const remoting::Command& reply) {
    const Status status = remoting::read_status(reply);
    return status ? client::decode_each(reply.body, broker.name, keep) : status;
  };
  const Status listed = cluster.session().call(broker.address, request, read);
  return !listed && listed.error().cause == Cause::not_found ? Status{} : listed;
}

/// A broker's id is its address and a position. The address is compared, and never dialled.
void add_positioned(Cluster& cluster, const Broker& broker, const Search& search, Found& found) {
  const Result<Position> position = remoting::read_position(search.id);
  const bool has_ipv4_or_6 = search.id.size() == 32 || search.id.size() == 56;
  if (!position || !has_ipv4_or_6) return;
  const std::string host = absl::HexStringToBytes(search.id.substr(0, search.id.size() - 16));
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
  if (message) found.emplace_back(std::move(*message), search.max_body_bytes);
}

Result<Json> explain_by_unique_key(Cluster& cluster, const Search& search) {
  const auto brokers = search.topic.empty()
                           ? cluster.brokers(Replica::master_or_slave)
                           : cluster.brokers_of(search.topic, Replica::master_or_slave);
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

Preview::Preview(client::Received message, std::size_t max_body_bytes)
    : Received(std::move(message)), body_bytes(body.size()) {
  if (body_bytes <= max_body_bytes) return;
  std::size_t cut = max_body_bytes;
  while (cut > 0 && cut + 3 > max_body_bytes && (body[cut] & 0xC0) == 0x80) --cut;
  body.resize(cut);
  body.shrink_to_fit();
}

Result<Found> find_messages(Cluster& cluster, const Search& search) {
  const auto brokers = search.topic.empty()
                           ? cluster.brokers(Replica::master_or_slave)
                           : cluster.brokers_of(search.topic, Replica::master_or_slave);
  if (!brokers) return brokers.error();
  Found found;
  for (const Broker& broker : *brokers) {
    const auto topics = topics_to_search(cluster, broker, search);
    if (!topics) return topics.error();
    for (const std::string& topic : *topics) {
      const Status asked = add_indexed(
          cluster, broker, {topic, search.id, search.key, search.max_body_bytes}, found);
      if (!asked) return asked.error();
    }
  }
  for (const Broker& broker : *brokers) {
    if (found.empty()) add_positioned(cluster, broker, search, found);
  }
  std::ranges::sort(found, {},
                    [](const auto& one) { return std::pair{one.stored_at, one.position}; });
  if (!found.empty()) return found;
  return Error{
      Cause::not_found,
      fmt::format("no message {}has the {} \"{}\". It may have expired, or still be delayed.",
                  search.topic.empty() ? "" : fmt::format("of topic \"{}\" ", search.topic),
                  search.id.empty() ? "key" : "id", search.id + search.key)};
}

Result<Json> explain_message(Cluster& cluster, const Search& search) {
  Result<Json> rows = explain_by_unique_key(cluster, search);
  if (!rows || !rows->empty()) return rows;
  // It may be the broker's id.
  const Result<Found> found = find_messages(cluster, {search.topic, search.id, search.key, 0});
  if (!found) return found.error();
  rows = explain_by_unique_key(cluster, {search.topic, found->front().id});
  if (!rows || !rows->empty()) return rows;
  return Error{
      Cause::not_found,
      fmt::format("message {} cannot be explained: it was recalled or rolled back, its first "
                  "copy has expired or went with its topic, or it is on a broker that is not Keel.",
                  search.id)};
}

Json receipt_json(const client::Receipt& receipt, bool is_delayed) {
  return {{"id", receipt.id},
          {"topic", receipt.queue.topic},
          {"broker", receipt.queue.broker},
          {"queue", receipt.queue.id},
          {"offset", is_delayed ? Json{} : Json(receipt.offset)}};
}

Result<Json> send_messages(Cluster& cluster, const std::string& topic, const Json& messages,
                           std::optional<client::Duration> delay) {
  std::vector<client::Message> read;
  for (const Json& one : messages) {
    Result<client::Message> message = message_from_json(to_text(one));
    const auto properties =
        message ? client::encode_properties(*message, message->id) : message.error();
    if (!properties) {
      return Error{properties.error().cause,
                   fmt::format("nothing was sent, because of message {}: {}", read.size() + 1,
                               properties.error().message)};
    }
    message->topic = topic;
    message->delay = delay;
    read.push_back(std::move(*message));
  }
  auto producer = client::Producer::create({.connection = cluster.connection()});
  if (!producer) return producer.error();
  Json receipts = Json::array();
  for (const client::Message& message : read) {
    const Result<client::Receipt> receipt = producer->send(message);
    if (!receipt) {
      return Error{
          receipt.error().cause,
          fmt::format("stopped at message {}: {}", receipts.size() + 1, receipt.error().message)};
    }
    receipts.push_back(receipt_json(*receipt, delay.has_value()));
  }
  return receipts;
}

}  // namespace keel::admin
