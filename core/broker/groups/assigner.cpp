#include "broker/groups/assigner.hpp"

#include <algorithm>
#include <keel/services/popping.hpp>

#include "broker/log/leases.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

constexpr std::size_t max_request_modes = 1'000'000;

std::vector<keel_queue> readable_queues(const std::vector<RoutePart>& route) {
  std::vector<keel_queue> queues;
  for (const RoutePart& part : route) {
    if ((part.permissions & permission::read) == 0) continue;
    for (std::int32_t id = 0; id < part.read_queues; ++id) {
      queues.push_back({to_bytes(part.brokers.identity.name), id});
    }
  }
  return queues;
}

Assignment select(std::span<const keel_queue> queues, bool pop, const auto& is_chosen) {
  std::vector<AssignedQueue> chosen;
  for (std::size_t i = 0; i < queues.size(); ++i) {
    if (is_chosen(i)) chosen.push_back({std::string{to_view(queues[i].broker)}, queues[i].id, pop});
  }
  return chosen;
}

Assignment pop_from_every_broker(std::span<const keel_queue> queues) {
  std::vector<AssignedQueue> brokers;
  for (const keel_queue& queue : queues) {
    if (queue.id == 0) brokers.push_back({std::string{to_view(queue.broker)}, any_queue, true});
  }
  return brokers;
}

/// A pull knows nothing of leases, so each queue goes back to its first unacknowledged message.
Status hand_leases_to_pulls(Writer& writer, std::string_view group, std::string_view topic) {
  const State& state = writer.state();
  const Group* reading = state.groups.find(group);
  const Topic* read = state.topics.find(topic);
  for (std::int32_t id = 0; reading != nullptr && read != nullptr && id < read->widest; ++id) {
    const GroupQueue reader{reading->id, queue_key(read->id, id)};
    const auto leases = leases_of(state, reader);
    if (leases.empty()) continue;
    writer.put(state.offsets, reader,
               std::min(leases.begin()->first.offset, state.offsets.get(reader)));
    if (Status ended = end_leases(writer, reader); !ended) return ended;
  }
  return {};
}

}  // namespace

Assigner::Assigner(BrokerLog& log, CatalogManager& catalog, Allocators& allocators,
                   Routing& routing, Members& members)
    : log_(log), catalog_(catalog), allocators_(allocators), routing_(routing), members_(members) {}

void Assigner::assign(const AssignmentRequest& request,
                      std::function<void(Result<Assignment>)> done) {
  done(assign_now(request));
}

Result<Assignment> Assigner::assign_now(const AssignmentRequest& request) {
  members_.note_asking(request.group, request.client_id);
  // Sharing out only this broker's queues would have members drop those of the others.
  const std::optional<std::vector<RoutePart>> route = routing_.whole_route(request.topic);
  if (!route || route->empty()) return Assignment{};
  const std::vector<keel_queue> queues = readable_queues(*route);
  if (request.broadcasting || queues.empty()) {
    return select(queues, false, [](std::size_t) { return true; });
  }

  const RequestMode mode = this->mode(request.group, request.topic);
  const std::vector<std::string> ids = members_.subscribers(request.group, request.topic);
  const std::size_t shared = mode.pop ? std::max(mode.shared_members, 0) : 0;
  if (mode.pop && (shared == 0 || shared + 1 >= ids.size())) return pop_from_every_broker(queues);

  const std::size_t self = std::ranges::find(ids, request.client_id) - ids.begin();
  // Its heartbeat has not come yet, as after a restart. Joining will make it ask again.
  if (self == ids.size()) return Assignment{};
  if (mode.pop && ids.size() > queues.size()) {
    return select(queues, true, [&](std::size_t queue) { return queue == self % queues.size(); });
  }

  const auto answer = allocate(request, queues, ids);
  if (!answer) return answer.error();
  const auto& owners = *answer;
  if (!owners) return Assignment{};
  return select(queues, mode.pop, [&](std::size_t queue) {
    return ((*owners)[queue] + ids.size() - self) % ids.size() <= shared;
  });
}

Result<std::optional<std::vector<std::uint32_t>>> Assigner::allocate(
    const AssignmentRequest& request, std::span<const keel_queue> queues,
    std::span<const std::string> ids) {
  const std::string bound = catalog_.find_group(request.group).value_or(GroupConfig{}).allocator;
  std::vector<keel_bytes> members;
  std::ranges::transform(ids, std::back_inserter(members), to_bytes);
  return allocators_.allocate(bound.empty() ? request.allocator : bound,
                              {.struct_size = sizeof(keel_allocation),
                               .group = to_bytes(request.group),
                               .topic = to_bytes(request.topic),
                               .queues = queues.data(),
                               .queue_count = queues.size(),
                               .members = members.data(),
                               .member_count = members.size()});
}

RequestMode Assigner::mode(std::string_view group, std::string_view topic) const {
  return log_.read()->request_modes.get({std::string{group}, std::string{topic}});
}

Status Assigner::set_mode(std::string_view group, std::string_view topic, RequestMode mode) {
  if (Status valid = check_group_name(group); !valid) return valid;
  if (Status valid = check_topic_name(topic); !valid) return valid;
  if (topic.starts_with(retry_prefix)) {
    return Error{Cause::forbidden, "a retry topic is always pulled. Set the mode of its source."};
  }
  Status written = log_.write([&](Writer& writer) -> Status {
    const auto& modes = writer.state().request_modes;
    const NamePair key{std::string{group}, std::string{topic}};
    if (!mode.pop) {
      if (modes.find(key) == nullptr) return {};
      if (Status handed = hand_leases_to_pulls(writer, group, topic); !handed) return handed;
      writer.erase(modes, key);
    } else if (modes.size() < max_request_modes || modes.find(key) != nullptr) {
      writer.put(modes, key, mode);
    } else {
      return fail(Cause::limit_reached, "{} subscriptions pop already. Set some back to PULL.",
                  max_request_modes);
    }
    return {};
  });
  if (written) members_.rebalance(group);
  return written;
}

}  // namespace keel::broker
