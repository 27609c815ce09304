#include "broker/assigner.hpp"

#include <algorithm>

namespace keel::broker {
namespace {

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

AssignedQueue assigned(const keel_queue& queue) {
  return {std::string{to_view(queue.broker)}, queue.id};
}

}  // namespace

Result<Assignment> Assigner::assign(const AssignmentRequest& request) {
  const std::vector<RoutePart> route = routing_.route(request.topic);
  if (route.empty()) return Assignment{};
  const std::vector<keel_queue> queues = readable_queues(route);
  std::vector<AssignedQueue> own;
  if (request.broadcasting || queues.empty()) {
    std::ranges::transform(queues, std::back_inserter(own), assigned);
    return Assignment{own};
  }

  const std::vector<std::string> ids = membership_.members(request.group);
  const auto self = std::ranges::find(ids, request.client_id);
  // Its heartbeat has not come yet, as after a restart. Joining will make it ask again.
  if (self == ids.end()) return Assignment{};
  std::vector<keel_bytes> members;
  std::ranges::transform(ids, std::back_inserter(members), to_bytes);

  const auto answer =
      allocators_.allocate(request.allocator, {.struct_size = sizeof(keel_allocation),
                                               .group = to_bytes(request.group),
                                               .topic = to_bytes(request.topic),
                                               .queues = queues.data(),
                                               .queue_count = queues.size(),
                                               .members = members.data(),
                                               .member_count = members.size()});
  if (!answer) return answer.error();
  const auto& owners = *answer;
  if (!owners) return Assignment{};
  for (std::size_t queue = 0; queue < queues.size(); ++queue) {
    if ((*owners)[queue] == self - ids.begin()) own.push_back(assigned(queues[queue]));
  }
  return Assignment{own};
}

}  // namespace keel::broker
