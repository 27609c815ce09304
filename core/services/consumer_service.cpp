#include "services/consumer_service.hpp"

#include "common/client_ids.hpp"
#include "common/partial_batch.hpp"

namespace keel::services {

Result<PullResult> ConsumerService::pull(const Caller& caller, PullRequest request,
                                         MessageSink sink) {
  if (Status allowed = check(caller, Action::consume, request.queue.topic, request.group); !allowed)
    return allowed.error();
  request.may_defer = true;
  const auto timed = broker.metering.times.time_read();
  return broker.pulling.pull(request, sink, caller.address);
}

Result<PopResult> ConsumerService::pop(const Caller& caller, PopRequest request, MessageSink sink) {
  if (Status allowed = check(caller, Action::consume, request.queue.topic, request.group); !allowed)
    return allowed.error();
  request.may_defer = true;
  const auto timed = broker.metering.times.time_read();
  const std::string owned_id = owned_client_id(client_id_owner(users, caller), request.client_id);
  request.client_id = owned_id;
  static const FilterExpression everything;
  const auto bound = broker.filters.bind(request.group, request.queue.topic,
                                         request.filter == nullptr ? everything : *request.filter);
  if (bound) request.filter = &*bound;
  return broker.popping.pop(request, sink);
}

std::vector<Result<LeaseState>> ConsumerService::ack(std::span<const Acknowledgement> acks) {
  if (!users.has_users()) return broker.leases.ack(acks);
  std::vector<Status> checks;
  checks.reserve(acks.size());
  for (const Acknowledgement& one : acks)
    checks.push_back(check(one.caller, Action::consume, one.topic, one.group));
  return with_refusals(broker.leases.ack(only_allowed(acks, checks)), checks);
}

Result<LeaseId> ConsumerService::hide(const Caller& caller, std::string_view group,
                                      std::string_view topic, const LeaseId& lease,
                                      std::int64_t invisible_ms, LeaseChange change) {
  return if_allowed(check(caller, Action::consume, topic, group),
                    [&] { return broker.leases.hide(group, topic, lease, invisible_ms, change); });
}

void ConsumerService::dead_letter(const Caller& caller, std::string_view group,
                                  std::string_view topic, const LeaseId& lease, Done<Status> done) {
  confirmed_on_worker(check(caller, Action::consume, topic, group), done,
                      [this, group = std::string{group}, topic = std::string{topic}, lease] {
                        return broker.leases.dead_letter(group, topic, lease);
                      });
}

Result<GroupConfig> ConsumerService::provide_group(const Caller& caller, std::string_view group,
                                                   std::string_view topic,
                                                   std::optional<bool> is_fifo) {
  return if_allowed(check(caller, Action::consume, topic, group),
                    [&] { return broker.popping.provide_group(group, topic, is_fifo); });
}

Status ConsumerService::subscribe(const Caller& caller, std::string_view group,
                                  const Subscription& subscription) {
  return if_allowed(check(caller, Action::consume, subscription.topic, group), [&] {
    Subscription bound = subscription;
    bound.filter = broker.filters.bind(group, bound.topic, bound.filter).value_or(bound.filter);
    return broker.popping.subscribe(group, bound);
  });
}

Result<QueueBounds> ConsumerService::bounds(const Caller& caller, QueueName queue) const {
  return if_allowed(check(caller, Action::observe, queue.topic, {}, subscribe_or_get), [&] {
    broker.known_readers.note_question(caller.address, queue);
    return broker.offsets.bounds(queue);
  });
}

void ConsumerService::offset_at(const Caller& caller, QueueName queue, TimeMs time,
                                Done<Result<QueueOffset>> done) {
  on_worker(check(caller, Action::observe, queue.topic, {}, subscribe_or_get), done,
            [this, owned = OwnedQueue{queue}, time, address = caller.address] {
              broker.known_readers.note_question(address, owned.view());
              return broker.offsets.offset_at(owned.view(), time);
            });
}

void ConsumerService::oldest_time(const Caller& caller, QueueName queue,
                                  Done<Result<std::optional<TimeMs>>> done) {
  on_worker(check(caller, Action::observe, queue.topic, {}, subscribe_or_get), done,
            [this, owned = OwnedQueue{queue}] { return broker.offsets.oldest_time(owned.view()); });
}

Result<std::optional<QueueOffset>> ConsumerService::committed(const Caller& caller,
                                                              std::string_view group,
                                                              QueueName queue) const {
  return if_allowed(check(caller, Action::consume, queue.topic, group, subscribe_or_get), [&] {
    broker.known_readers.note_question(caller.address, queue);
    return broker.offsets.committed(group, queue);
  });
}

void ConsumerService::starting_point(const Caller& caller, std::string_view group, QueueName queue,
                                     Done<Result<std::optional<QueueOffset>>> done) {
  if (auto next = committed(caller, group, queue); !next || next->has_value())
    return done(std::move(next));
  on_worker({}, done, [this, group = std::string{group}, owned = OwnedQueue{queue}] {
    return broker.offsets.starting_point(group, owned.view());
  });
}

Status ConsumerService::commit(const Caller& caller, std::string_view group, QueueName queue,
                               QueueOffset next, Committer committer) {
  return if_allowed(
      check(caller, Action::consume, queue.topic, group, verb::subscribe | verb::update),
      [&] { return broker.offsets.commit(group, queue, next, committer, caller.address); });
}

WaitId ConsumerService::wait(const WaitPoint& point, std::function<void()> wake) {
  return broker.waiting.wait(point, std::move(wake));
}

void ConsumerService::cancel(const WaitPoint& point, WaitId wait) {
  broker.waiting.cancel(point, wait);
}

}  // namespace keel::services
