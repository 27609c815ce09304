#include "admin/group_members.hpp"

#include <fmt/core.h>

#include <keel/names.hpp>

#include "client/queue_json.hpp"

namespace keel::admin {

Result<MemberList> members_of(Cluster& cluster, const std::vector<Broker>& brokers,
                              const std::string& group) {
  MemberList member_list;
  for (const Broker& broker : brokers) {
    const auto live = cluster.read(broker, requests::ConsumerConnections{group});
    if (!live && live.error().cause == Cause::not_found) continue;
    if (!live) return live.error();
    for (const JsonValue member : (*live)["connectionSet"].items()) {
      const Json description{{"client_id", member["clientId"].text()},
                             {"address", member["clientAddr"].text()},
                             {"language", member["language"].text()}};
      member_list.members.emplace(
          member["clientId"].text(),
          MemberList::Member{description, broker,
                             member["keelProtocol"].text().starts_with("grpc")});
    }
    for (const auto& [topic, filter] : (*live)["subscriptionTable"].members()) {
      if (topic.text().starts_with(retry_prefix)) continue;
      member_list.subscriptions.emplace(topic.text(),
                                        Json{{"topic", topic.text()},
                                             {"filter_type", filter["expressionType"].text()},
                                             {"filter", filter["subString"].text()}});
    }
  }
  return member_list;
}

void ask_for_queues(Cluster& cluster, const std::string& group, client::Duration patience,
                    MemberList& member_list) {
  const auto deadline = client::Clock::now() + patience;
  std::map<std::string, std::future<Result<JsonDocument>>> answers;
  for (const auto& [id, member] : member_list.members) {
    if (member.uses_grpc) continue;
    answers[id] = cluster.session().begin(member.broker.address, requests::AskMember{group, id},
                                          remoting::read_body);
  }
  const Error late{Cause::unavailable,
                   fmt::format("it did not answer within {} ms", patience.count())};
  for (auto& [id, answer] : answers) {
    const Result<JsonDocument> info =
        answer.wait_until(deadline) == std::future_status::ready ? answer.get() : late;
    // Any other failure is a refusal, from a client that does not take the question.
    if (info || info.error().cause == Cause::unavailable)
      member_list.members.at(id).answers = info.ok();
    if (!info) {
      cluster.session().report(
          {info.error().cause, fmt::format("member \"{}\" does not say which queues it owns: {}",
                                           id, info.error().message)});
      continue;
    }
    for (const auto& [queue, state] : (*info)["mqTable"].members()) {
      if (state["droped"].as<bool>() != true)
        member_list.claims[client::queue_from_json(queue)].push_back(id);
    }
  }
}

Json members_json(const MemberList& member_list) {
  Json rows = Json::array();
  for (const auto& [id, member] : member_list.members) {
    rows.push_back(member.description);
    rows.back()["answers"] = member.answers ? Json(*member.answers) : Json{};
  }
  return rows;
}

Json owners_json(const MemberList& member_list, const Queue& queue, const QueuePosition& position) {
  const auto claimed = member_list.claims.find(queue);
  Json owners = claimed == member_list.claims.end() ? Json::array() : Json(claimed->second);
  Json silent = Json::array();
  const auto reader = member_list.members.find(position.last_reader);
  if (reader != member_list.members.end() && reader->second.answers != true) {
    owners.push_back(reader->first);
    if (reader->second.answers == false) silent.push_back(reader->first);
  }
  return {{"owners", std::move(owners)}, {"silent_owners", std::move(silent)}};
}

Status check_stopped(Cluster& cluster, const Group& group, const std::string& name) {
  const Result<MemberList> member_list = members_of(cluster, group.brokers, name);
  if (!member_list || member_list->members.empty())
    return member_list ? Status{} : member_list.error();
  return Error{Cause::invalid_argument,
               fmt::format("group \"{}\" has running members, such as \"{}\". Stop them first.",
                           name, member_list->members.begin()->first)};
}

}  // namespace keel::admin
