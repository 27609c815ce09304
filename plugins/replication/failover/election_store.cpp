#include "failover/election_store.hpp"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <exception>
#include <nlohmann/json.hpp>
#include <utility>

namespace keel::replication {
namespace {

using Json = nlohmann::json;

std::string to_base64(const std::string& bytes) { return absl::Base64Escape(bytes); }

/// Empty if it is malformed.
std::string from_base64(const std::string& text) {
  std::string bytes;
  absl::Base64Unescape(text, &bytes);
  return bytes;
}

/// The gateway writes 64-bit numbers as text, and leaves out those that are zero.
std::int64_t number_in(const Json& object, const char* name) {
  return std::stoll(object.value(name, "0"));
}

/// `read` may throw if the answer is not what it should be.
template <typename Read>
auto ask(Etcd& etcd, std::string_view path, const Json& request, const Read& read)
    -> decltype(read(request)) {
  const Result<std::string> answer = etcd.post(path, request.dump());
  if (!answer) return answer.error();
  try {
    return read(Json::parse(*answer));
  } catch (const std::exception& exception) {
    return Error{Cause::damaged,
                 fmt::format("cannot read etcd's answer to {}: {:.200}. Check that it is etcd 3.4 "
                             "or later, and that nothing else writes under /keel.",
                             path, exception.what())};
  }
}

Json comparison(const std::string& key, const char* target, const char* field, std::int64_t value) {
  return {{"key", to_base64(key)}, {"target", target}, {field, std::to_string(value)}};
}
Json has_revision(const std::string& key, std::int64_t revision) {
  return comparison(key, "MOD", "mod_revision", revision);
}
Json is_absent(const std::string& key) { return has_revision(key, 0); }
Json has_lease(const std::string& key, std::int64_t lease) {
  return comparison(key, "LEASE", "lease", lease);
}

Json put(const std::string& key, const Json& value, std::int64_t lease = 0) {
  return {{"request_put",
           {{"key", to_base64(key)},
            {"value", to_base64(value.dump())},
            {"lease", std::to_string(lease)}}}};
}

Status swap_if(Etcd& etcd, const std::vector<Json>& conditions, const std::vector<Json>& changes) {
  return ask(etcd, "/v3/kv/txn", {{"compare", conditions}, {"success", changes}},
             [](const Json& answer) -> Status {
               if (answer.value("succeeded", false)) return {};
               return Error{Cause::too_late, "another replica was quicker"};
             });
}

Json json_of(Member member) { return {{"id", member.id}, {"store", member.store}}; }
Member member_in(const Json& json) { return {json.at("id"), json.at("store")}; }

Json json_of(const Members& members) {
  Json list = Json::array();
  for (const Member& member : members) list.push_back(json_of(member));
  return list;
}

Members members_in(const Json& list) {
  Members members;
  for (const Json& member : list) members.insert(member_in(member));
  return members;
}

Json next_state(const ElectionState& last, Epoch epoch, const Members& in_sync) {
  std::set<std::uint32_t> known = last.known;
  for (const Member& member : in_sync) known.insert(member.id);
  return {{"epoch", epoch}, {"in_sync", json_of(in_sync)}, {"known", known}};
}

Json json_of(const Candidate& candidate) {
  Json json = json_of(candidate.member);
  json.update({{"fit", candidate.can_lead},
               {"epoch", candidate.epoch},
               {"end", candidate.end},
               {"in_sync", json_of(candidate.in_sync)},
               {"leaving", candidate.is_leaving},
               {"refused_epoch", candidate.refused_epoch},
               {"barred", candidate.is_barred}});
  if (candidate.idle_since) json["still_since"] = *candidate.idle_since;
  return json;
}

Candidate candidate_in(const Json& json) {
  Candidate candidate{.member = member_in(json),
                      .can_lead = json.at("fit"),
                      .epoch = json.at("epoch"),
                      .end = json.at("end"),
                      .in_sync = members_in(json.at("in_sync")),
                      .is_leaving = json.value("leaving", false),
                      .refused_epoch = json.value("refused_epoch", Epoch{0}),
                      .is_barred = json.value("barred", false)};
  if (json.contains("still_since"))
    candidate.idle_since = json.at("still_since").get<std::int64_t>();
  return candidate;
}

}  // namespace

ElectionStore::ElectionStore(Etcd& etcd, const std::string& group, std::uint32_t id, Duration lease)
    : etcd_(etcd), prefix_("/keel/" + group + '/'), id_(id), lease_time_(lease) {}

Status ElectionStore::renew() {
  if (lease_ != 0) {
    Status asked = ask(etcd_, "/v3/lease/keepalive", {{"ID", std::to_string(lease_)}},
                       [&](const Json& answer) {
                         if (number_in(answer.at("result"), "TTL") <= 0) lease_ = 0;
                         return Status{};
                       });
    if (lease_ != 0) return asked;
  }
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(lease_time_).count();
  return ask(etcd_, "/v3/lease/grant", {{"TTL", seconds}}, [&](const Json& answer) {
    lease_ = std::stoll(answer.at("ID").get<std::string>());
    return Status{};
  });
}

Status ElectionStore::leave() {
  if (lease_ == 0) return {};
  return ask(etcd_, "/v3/lease/revoke", {{"ID", std::to_string(std::exchange(lease_, 0))}},
             [](const Json&) { return Status{}; });
}

Result<ElectionSnapshot> ElectionStore::read() {
  std::string past_prefix = prefix_;
  ++past_prefix.back();
  const Json range{{"key", to_base64(prefix_)}, {"range_end", to_base64(past_prefix)}};
  return ask(etcd_, "/v3/kv/range", range, [&](const Json& answer) -> Result<ElectionSnapshot> {
    ElectionSnapshot view;
    for (const Json& entry : answer.value("kvs", Json::array())) {
      const std::string key = from_base64(entry.at("key"));
      const auto value = [&] { return Json::parse(from_base64(entry.at("value"))); };
      const bool is_own = number_in(entry, "lease") == lease_;
      if (key == prefix_ + "state") {
        const Json election = value();
        view.election = {election.at("epoch"), members_in(election.at("in_sync")),
                         number_in(entry, "mod_revision"),
                         election.at("known").get<std::set<std::uint32_t>>()};
        if (election.contains("successor"))
          view.election.successor = election.at("successor").get<std::uint32_t>();
      } else if (key == prefix_ + "leader") {
        const Json leader = value();
        view.leader = {
            leader.at("id"), {leader.at("host"), leader.at("port")}, leader.at("epoch"), is_own};
      } else if (key.starts_with(prefix_ + "nodes/")) {
        const Candidate candidate = candidate_in(value());
        view.candidates[candidate.member.id] = candidate;
        view.has_own_candidate |= is_own;
      }
    }
    return view;
  });
}

Status ElectionStore::publish(const ElectionSnapshot& view, const Candidate& candidate) {
  const std::string key = candidate_key();
  return swap_if(etcd_, {view.has_own_candidate ? has_lease(key, lease_) : is_absent(key)},
                 {put(key, json_of(candidate), lease_)});
}

Status ElectionStore::claim(const ElectionSnapshot& view, const Claim& claim,
                            const Address& address) {
  const Json leader{
      {"id", id_}, {"host", address.host}, {"port", address.port}, {"epoch", claim.epoch}};
  return swap_if(
      etcd_,
      {is_absent(prefix_ + "leader"), has_revision(prefix_ + "state", view.election.revision)},
      {put(prefix_ + "leader", leader, lease_),
       put(prefix_ + "state", next_state(view.election, claim.epoch, claim.in_sync))});
}

Status ElectionStore::record(const ElectionSnapshot& view, const Members& in_sync) {
  return swap_if(etcd_,
                 {has_lease(prefix_ + "leader", lease_),
                  has_revision(prefix_ + "state", view.election.revision)},
                 {put(prefix_ + "state", next_state(view.election, view.election.epoch, in_sync))});
}

Status ElectionStore::step_down(const ElectionSnapshot& view, const Members& in_sync,
                                std::optional<std::uint32_t> successor) {
  Json state = next_state(view.election, view.election.epoch, in_sync);
  if (successor) state["successor"] = *successor;
  const Json erase_leader{{"request_delete_range", {{"key", to_base64(prefix_ + "leader")}}}};
  return swap_if(etcd_,
                 {has_lease(prefix_ + "leader", lease_),
                  has_revision(prefix_ + "state", view.election.revision)},
                 {erase_leader, put(prefix_ + "state", state)});
}

}  // namespace keel::replication
