#include "broker/groups/assigner.hpp"

#include <algorithm>
#include <keel/services/popping.hpp>

#include "broker/log/leases.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

constexpr std::size_t max_request_modes = 1'000'000;

using Queues = std::vector<AllocationInput::Queue>;

Queues readable_queues(const std::vector<RoutePart>& route) {
  Queues queues;
  for (const RoutePart& part : route) {
    if ((part.permissions & permission::read) == 0) continue;
    for (std::int32_t id = 0; id < part.read_queues; ++id) {
      queues.push_back({part.brokers.identity.name, id});
    }
  }
  return queues;
}

Assignment choose_queues(const Queues& queues, bool pop, const auto& is_chosen) {
  std::vector<AssignedQueue> chosen;
  for (std::size_t i = 0; i < queues.size(); ++i) {
    if (is_chosen(i)) chosen.push_back({queues[i].broker, queues[i].id, pop});
  }
  return chosen;
}

Assignment pop_from_every_broker(const Queues& queues) {
  std::vector<AssignedQueue> brokers;
  for (const auto& [broker, id] : queues) {
    if (id == 0) brokers.push_back({broker, any_queue, true});
  }
  return brokers;
}

/// A pull knows nothing of leases, so each queue goes back to its first unacknowledged message.
void hand_leases_to_pulls(Writer& writer, std::string_view group, std::string_view topic) {
  const State& state = writer.state();
  const Group* reading = state.groups.find(group);
  const Topic* read = state.topics.find(topic);
  int rows_left = rows_per_step;
  for (std::int32_t id = 0; reading != nullptr && read != nullptr && id < read->widest; ++id) {
    const GroupQueue reader{reading->id, queue_key(read->id, id)};
    const std::optional<QueueOffset> first = first_leased(state, reader);
    if (!first) continue;
    writer.put(state.offsets, reader, std::min(*first, state.offsets.get(reader)));
    cancel_leases(writer, reader, 0, rows_left);
  }
}

/// How many other members' queues each member pops too.
std::size_t neighbours_in(RequestMode mode) {
  return mode.pop ? std::max(mode.shared_members, 0) : 0;
}

}  // namespace

Assigner::Assigner(BrokerLog& log, CatalogManager& catalog, Allocators& allocators,
                   Routing& routing, Members& members)
    : log_(log), catalog_(catalog), allocators_(allocators), routing_(routing), members_(members) {}

void Assigner::assign(const AssignmentRequest& request,
                      std::function<void(Result<Assignment>)> done) {
  const std::string bound = catalog_.find_group(request.group).value_or(GroupConfig{}).allocator;
  // The others may have been waiting to learn whether this member allocates for itself.
  if (members_.note_asking(request.group, request.client_id) && !bound.empty())
    members_.rebalance(request.group);
  // Sharing out only this broker's queues would have members drop those of the others.
  const std::optional<std::vector<RoutePart>> route = routing_.whole_route(request.topic);
  if (!route || route->empty()) return done(Assignment{});

  const auto input = std::make_shared<const AllocationInput>(
      AllocationInput{std::string{request.group}, std::string{request.topic},
                      readable_queues(*route), members_.subscribers(request.group, request.topic)});
  const Queues& queues = input->queues;
  if (request.broadcasting || queues.empty()) {
    return done(choose_queues(queues, false, [](std::size_t) { return true; }));
  }

  const RequestMode mode = this->mode(request.group, request.topic);
  const std::size_t shared = neighbours_in(mode);
  if (mode.pop && (shared == 0 || shared + 1 >= input->members.size()))
    return done(pop_from_every_broker(queues));

  const bool has_one_decider = !bound.empty() || allocators_.remembers(request.allocator);
  if (request.ask_elsewhere && has_one_decider && !decides(route->front().brokers)) {
    const auto& addresses = route->front().brokers.addresses;
    if (!addresses.contains(master_id)) return done(Assignment{});
    return request.ask_elsewhere(addresses.at(master_id));
  }

  share_out(request, bound, input, mode, std::move(done));
}

void Assigner::share_out(const AssignmentRequest& request, const std::string& bound,
                         const std::shared_ptr<const AllocationInput>& input, RequestMode mode,
                         std::function<void(Result<Assignment>)> done) {
  const Queues& queues = input->queues;
  const std::size_t members = input->members.size();
  const std::size_t self =
      std::ranges::find(input->members, request.client_id) - input->members.begin();
  // Its heartbeat has not come yet, as after a restart. Joining will make it ask again.
  if (self == members) return done(Assignment{});
  if (mode.pop && members > queues.size()) {
    return done(
        choose_queues(queues, true, [&](std::size_t i) { return i == self % queues.size(); }));
  }

  const std::optional<std::string> allocator = choose_allocator(request, bound);
  if (!allocator) return done(Assignment{});
  allocators_.allocate(
      *allocator, input,
      [input, mode, members, self, done = std::move(done)](const Result<Owners>& owners) {
        if (!owners) return done(owners.error());
        if (!*owners) return done(Assignment{});
        done(choose_queues(input->queues, mode.pop, [&](std::size_t i) {
          return ((**owners)[i] + members - self) % members <= neighbours_in(mode);
        }));
      });
}

bool Assigner::decides(const BrokerSet& first) const {
  // A request only ever moves to a lower name, or to a master, so it cannot go round in a circle.
  const std::string& own = catalog_.identity().name;
  return own < first.identity.name || (own == first.identity.name && log_.is_open());
}

std::optional<std::string> Assigner::choose_allocator(const AssignmentRequest& request,
                                                      const std::string& bound) const {
  using enum Members::Allocating;
  const Members::Allocating who =
      bound.empty() ? by_some_members : members_.who_allocates(request.group, request.topic);
  if (who == not_known_yet) return std::nullopt;
  // Those that allocate for themselves use the strategy that this one names, so only that one
  // leaves no queue without an owner.
  return who == by_broker ? bound : std::string{request.allocator};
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
      hand_leases_to_pulls(writer, group, topic);
      writer.erase(modes, key);
    } else if (modes.size() < max_request_modes || modes.find(key) != nullptr) {
      if (Status room = writer.check_memory("store a request mode"); !room) return room;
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
