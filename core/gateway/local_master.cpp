#include "gateway/local_master.hpp"

#include <optional>
#include "common/lite_rules.hpp"

namespace keel::gateway {
namespace {

/// The session joins no consumer group and gives no client id, so only checks come.
class CheckListener final : public ClientLink {
 public:
  CheckListener(MasterAddress origin, OnCheck on_check)
      : origin_(std::move(origin)), on_check_(std::move(on_check)) {}

  void check_transaction(const Message& half) override { on_check_({origin_, OwnedMessage{half}}); }
  void rebalance(std::string_view /*group*/) override {}
  void reset_offsets(std::string_view /*group*/, std::string_view /*topic*/,
                     const OffsetsByQueue& /*offsets*/) override {}
  void reply(const Message& /*message*/) override {}

 private:
  MasterAddress origin_;
  OnCheck on_check_;
};

/// Sets `last` to what the pop returned.
Result<std::vector<Delivery>> pop_now(const BrokerServices& broker, const ReceiveRequest& request,
                                      PopResult& last) {
  const Result<GroupConfig> group = broker.popping.provide_group(
      request.permit.caller(), request.permit.group(), request.permit.topic(), std::nullopt);
  if (!group) return group.error();
  std::vector<Delivery> taken;
  const Result<PopResult> result = broker.popping.pop(
      request.permit.caller(), request.to_pop(group->ordered, !lite_parent(*group).empty()),
      [&](const Message& message) {
        taken.push_back(
            {OwnedMessage{message}, {{message.queue_id, message.offset}, message.position}});
      });
  if (!result) return result.error();
  if (result->is_deferred) taken.clear();
  for (Delivery& one : taken) one.lease.id.taken_at = result->taken_at;
  last = *result;
  return taken;
}

/// A receive that has found nothing yet. It lives on the executor, so it costs no thread.
class LongPoll : public std::enable_shared_from_this<LongPoll> {
 public:
  LongPoll(const BrokerServices& broker, Executor& executor, const ReceiveRequest& request,
           const PopResult& last, Done<Result<std::vector<Delivery>>> done)
      : broker_(broker),
        executor_(executor),
        request_(request),
        last_(last),
        done_(std::move(done)) {}

  void start(TimeMs wait_ms, const std::stop_token& stop) {
    timer_ =
        executor_.after(std::chrono::milliseconds{wait_ms}, [self = shared_from_this(), wait_ms] {
          self->time_is_up(deferred_read_wait_ms - wait_ms);
        });
    on_stop_.emplace(stop, [this] { while_waiting(&LongPoll::give_up); });
    wait();
  }

 private:
  void while_waiting(void (LongPoll::*step)()) {
    executor_.post([self = shared_from_this(), step] {
      if (self->timer_) (*self.*step)();
    });
  }

  void wait() {
    wait_ = broker_.waiting.wait(last_.wait_point, [this] { while_waiting(&LongPoll::retry); });
  }

  void retry() {
    Result<std::vector<Delivery>> taken = pop_now(broker_, request_, last_);
    if (taken && taken->empty() && (!is_overdue_ || last_.is_deferred)) return wait();
    finish(std::move(taken));
  }

  void time_is_up(TimeMs extra_ms) {
    if (!last_.is_deferred || extra_ms <= 0) return give_up();
    is_overdue_ = true;
    timer_ = executor_.after(std::chrono::milliseconds{extra_ms},
                             [self = shared_from_this()] { self->give_up(); });
  }

  void give_up() {
    broker_.waiting.cancel(last_.wait_point, wait_);
    finish(std::vector<Delivery>{});
  }

  void finish(Result<std::vector<Delivery>> taken) {
    on_stop_.reset();
    timer_.reset();
    done_(std::move(taken));
  }

  const BrokerServices& broker_;
  Executor& executor_;
  const ReceiveRequest& request_;
  PopResult last_;
  Done<Result<std::vector<Delivery>>> done_;
  WaitId wait_ = 0;
  /// Its own time is up, and it waits only for the worker that is reading for it.
  bool is_overdue_ = false;
  /// Set while it waits. Its task keeps this object alive.
  Executor::Timer timer_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

Error stale_lease() { return {Cause::too_late, "the message has a newer lease, or none"}; }

}  // namespace

LocalMaster::LocalMaster(const BrokerServices& broker, Caller node, Executor& executor,
                         std::string address, OnCheck on_check)
    : Master({broker.catalog.identity().name, std::move(address)}),
      broker_(broker),
      node_(std::move(node)),
      executor_(executor),
      session_(*broker.membership.open_session(
          node_, std::make_shared<CheckListener>(origin(), std::move(on_check)))) {}

void LocalMaster::close() { broker_.membership.close_session(session_); }

void LocalMaster::describe_topic(const std::string& topic, Done<Result<TopicConfig>> done) {
  done(broker_.catalog.find_topic(node_, topic));
}

void LocalMaster::describe_group(const std::string& group, Done<Result<GroupRules>> done) {
  const Result<GroupConfig> config = broker_.catalog.find_group(node_, group);
  if (!config) return done(config.error());
  const std::span<const TimeMs> levels = broker_.deferring.delay_levels_ms();
  GroupRules rules{config->ordered, config->max_retries, {levels.begin(), levels.end()}};
  rules.follow(config->retry_policy);
  rules.lite_parent = lite_parent(*config);
  rules.lite_quota = lite_quota(attribute_of(*config, lite_attribute::quota));
  done(std::move(rules));
}

void LocalMaster::create_topic(const std::string& topic, const TopicConfig& config,
                               Done<Status> done) {
  // The answer may come under the broker's write lock, and the caller goes on to send.
  broker_.catalog.create_topic(
      node_, topic, config, [&executor = executor_, done = std::move(done)](const Status& created) {
        executor.post([done, created] { done(created); });
      });
}

void LocalMaster::check_filter(const std::string& /*group*/, const Subscription& subscription,
                               Done<Status> done) {
  broker_.membership.check_filter(node_, subscription.filter, std::move(done));
}

void LocalMaster::subscribe(const std::string& group, const Subscription& subscription,
                            std::optional<bool> is_fifo, const Done<Status>& done) {
  const auto config = broker_.popping.provide_group(node_, group, subscription.topic, is_fifo);
  done(config ? broker_.popping.subscribe(node_, group, subscription) : config.error());
}

void LocalMaster::send(std::span<const Outgoing> messages, SendDone done) {
  sends_.send(messages, std::move(done));
}

void LocalMaster::decide(const SendPermit& permit, const TransactionId& id, Decision decision,
                         Done<Status> done) {
  broker_.deferring.decide(permit.caller(), id, decision, std::move(done));
}

void LocalMaster::recall(const SendPermit& permit, const std::string& handle,
                         Done<Result<std::string>> done) {
  broker_.deferring.recall(permit.caller(), permit.topic(), handle, std::move(done));
}

// A refusal means that the session is full. The half messages then wait for a producer.
void LocalMaster::join_producers(const std::string& topic) {
  std::ignore = broker_.membership.join_producer_group(node_, session_, topic);
}

void LocalMaster::leave_producers(const std::string& topic) {
  std::ignore = broker_.membership.leave(node_, session_, {}, topic);
}

void LocalMaster::receive(const ReceiveRequest& request, TimeMs wait_ms,
                          const std::stop_token& stop, Done<Result<std::vector<Delivery>>> done) {
  PopResult last;
  Result<std::vector<Delivery>> taken = pop_now(broker_, request, last);
  if (!taken || !taken->empty() || (wait_ms <= 0 && !last.is_deferred))
    return done(std::move(taken));
  executor_.post(
      [poll = std::make_shared<LongPoll>(broker_, executor_, request, last, std::move(done)),
       wait_ms, stop] { poll->start(wait_ms, stop); });
}

void LocalMaster::ack(const ReadPermit& permit, std::span<const Lease> leases,
                      Done<std::vector<Status>> done) {
  std::vector<Acknowledgement> acks;
  acks.reserve(leases.size());
  for (const Lease& lease : leases)
    acks.push_back({permit.group(), permit.topic(), lease.id, &permit.caller()});
  std::vector<Status> outcomes;
  for (const Result<LeaseState>& state : broker_.popping.ack(acks)) {
    outcomes.push_back(state ? Status{} : state.error());
    if (state && *state == LeaseState::replaced) outcomes.back() = stale_lease();
  }
  done(std::move(outcomes));
}

void LocalMaster::hide(const ReadPermit& permit, const Lease& lease, TimeMs invisible_ms,
                       LeaseChange change, Done<Result<Lease>> done) {
  const Result<LeaseId> id = broker_.popping.hide(permit.caller(), permit.group(), permit.topic(),
                                                  lease.id, invisible_ms, change);
  if (!id) return done(id.error());
  Lease next = lease;
  next.id = *id;
  done(next);
}

void LocalMaster::change_lite(const ReadPermit& permit, const LiteChange& change,
                              const Done<Status>& done) {
  // The answer may come under the broker's write lock.
  broker_.lite_topics.change(permit.caller(), change,
                             [&executor = executor_, done](const Status& changed) {
                               executor.post([done, changed] { done(changed); });
                             });
}

void LocalMaster::dead_letter(const ReadPermit& permit, const Lease& lease, Done<Status> done) {
  broker_.popping.dead_letter(permit.caller(), permit.group(), permit.topic(), lease.id,
                              std::move(done));
}

}  // namespace keel::gateway
