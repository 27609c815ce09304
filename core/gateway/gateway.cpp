#include "gateway/gateway.hpp"

#include <fmt/core.h>

#include <atomic>
#include <keel/names.hpp>

#include "common/client_ids.hpp"
#include "common/countdown.hpp"
#include "common/ip_text.hpp"
#include "gateway/cluster.hpp"
#include "gateway/producers.hpp"
#include "gateway/receive_search.hpp"
#include "gateway/renewals.hpp"
#include "gateway/subscriptions.hpp"

namespace keel::gateway {
namespace {

constexpr std::chrono::seconds sweep_interval{5};
static_assert(sweep_interval <= std::chrono::milliseconds{Renewals::sweep_interval_ms});

/// The items of a request that go to one broker group, and their places in the request.
template <typename Item>
struct Subset {
  std::vector<Item> items;
  std::vector<std::size_t> indexes;

  void add(const Item& item, std::size_t index) {
    items.push_back(item);
    indexes.push_back(index);
  }
};

Renewals::Source source_of(const ReadPermit& permit, const std::string& broker) {
  return {permit.caller().client_id, broker, permit.group(), permit.topic()};
}

/// Has the master check each filter, and describe the group.
void consult(Master& master, const ConsumerRole& role, const Done<Result<GroupRules>>& done) {
  const auto filters = std::make_shared<std::vector<Status>>(role.subscriptions.size());
  const auto rules = std::make_shared<Result<GroupRules>>(Error{});
  const Countdown answered{filters->size() + 1, [filters, rules, done] {
                             const auto refusal = std::ranges::find_if_not(*filters, &Status::ok);
                             done(refusal == filters->end() ? *rules : refusal->error());
                           }};
  for (std::size_t i = 0; i < filters->size(); ++i) {
    master.check_filter(role.group, role.subscriptions[i], [filters, i, answered](Status valid) {
      (*filters)[i] = std::move(valid);
      answered();
    });
  }
  master.describe_group(role.group, [rules, answered](Result<GroupRules> described) {
    *rules = std::move(described);
    answered();
  });
}

class NodeGateway final : public Gateway {
 public:
  NodeGateway(Routing& routing, const Guard& guard, const BrokerServices* broker,
              const GatewayOptions& options)
      : guard_(guard),
        executor_(options.executor),
        cluster_(routing, broker, guard.node(), options,
                 std::bind_front(&NodeGateway::on_check, this)),
        renewals_(std::bind_front(&NodeGateway::hide, this), options.host) {
    sweep_later();
  }

  // Asking for a route can create the topic, so the right to observe it is not enough.
  Result<TopicPermit> permit_route(const Caller& caller, const std::string& topic) override {
    Status allowed = guard_.decide(caller, {Action::publish, topic});
    if (!allowed) allowed = guard_.authorize(caller, {Action::consume, topic});
    if (!allowed) return allowed.error();
    return grant<TopicPermit>(caller, topic);
  }

  Result<SendPermit> permit_send(const Caller& caller, const std::string& topic) override {
    if (Status allowed = guard_.authorize(caller, {Action::publish, topic}); !allowed)
      return allowed.error();
    return grant<SendPermit>(caller, topic);
  }

  Result<ReadPermit> permit_read(const Caller& caller, const std::string& group,
                                 const std::string& topic) override {
    if (Status allowed = guard_.authorize(caller, {Action::consume, topic, group}); !allowed)
      return allowed.error();
    return grant<ReadPermit>(with_owned_client_id(guard_, caller), topic, group);
  }

  void describe(const TopicPermit& permit, Done<Result<TopicRoute>> done) override {
    cluster_.describe(permit.topic(), std::move(done));
  }

  void create(const TopicPermit& permit, const TopicConfig& config, Done<Status> done) override {
    // The masters see only this node, so the client is named here.
    cluster_.create(permit.topic(), config,
                    [this, permit, done = std::move(done)](const Status& created) {
                      guard_.audit(permit.caller(), "create topic", permit.topic(), created);
                      done(created);
                    });
  }

  Status describe_group(const Caller& caller, const ConsumerRole& role,
                        Done<Result<GroupRules>> done) override {
    for (const Subscription& one : role.subscriptions) {
      if (Status allowed = guard_.authorize(caller, {Action::consume, one.topic}); !allowed)
        return allowed;
    }
    if (Status allowed = guard_.authorize(caller, {Action::consume, {}, role.group}); !allowed)
      return allowed;
    announce_subscriptions(
        cluster_, role, [this, role, done = std::move(done)] { consult_any_master(role, done); });
    return {};
  }

  void list_member(const Caller& caller, std::uint64_t key, const Member& member) override {
    const ConsumerRole& role = member.role;
    const auto is_allowed = [&](const Subscription& one) {
      return guard_.authorize(caller, {Action::consume, one.topic, role.group}).ok();
    };
    if (!std::ranges::all_of(role.subscriptions, is_allowed)) return;
    Member owned = member;
    owned.client_id = owned_client_id(client_id_owner(guard_, caller), member.client_id);
    list_on_masters(cluster_, key, owned);
  }

  void unlist_member(std::uint64_t key) override {
    for (const std::shared_ptr<Master>& master : cluster_.remote_masters())
      master->unlist_member(key);
  }

  void send(const SendPermit& permit, const TopicRoute& route, std::span<const Message> messages,
            Done<Result<std::vector<RoutedReceipt>>> done) override {
    const std::shared_ptr<void> admission = cluster_.admit_sends(route.brokers);
    if (!admission) return send_by_new_route(permit, messages, std::move(done));
    const std::uint32_t turn = sends_++;
    const std::string client =
        ip_text(permit.caller().address).append(1, ' ').append(guard_.name_of(permit.caller()));
    const auto receipts = std::make_shared<std::vector<RoutedReceipt>>();
    std::map<const BrokerQueues*, Subset<Outgoing>> by_broker;
    for (const Message& message : messages) {
      const std::string_view order_key = find_property(
          message.properties,
          has_type(route.config, "LITE") ? property::lite_topic : property::message_group);
      const Placement place = place_message(route.brokers, order_key, turn);
      if (place.part == nullptr) {
        return done(Error{
            Cause::forbidden,
            fmt::format(
                "topic \"{}\" may not be written. Give it write permission and a write queue.",
                permit.topic())});
      }
      Outgoing outgoing{.message = message, .caller = &permit.caller(), .forwarded_for = client};
      outgoing.message.topic = permit.topic();
      outgoing.message.queue_id = place.queue_id;
      by_broker[place.part].add(outgoing, receipts->size());
      receipts->push_back({place.part->broker});
    }
    // The copy of the permit keeps the messages' caller alive.
    const Countdown answered{by_broker.size(), [permit, receipts, done = std::move(done)] {
                               done(std::move(*receipts));
                             }};
    for (auto& [part, subset] : by_broker) {
      // Another node's master may itself be waiting for this node's hold to take effect.
      SendDone collect = [receipts, answered, kept = cluster_.is_local(*part) ? admission : nullptr,
                          indexes = std::move(subset.indexes)](std::vector<Result<Receipt>> some) {
        for (std::size_t i = 0; i < indexes.size(); ++i)
          (*receipts)[indexes[i]].receipt = std::move(some[i]);
        answered();
      };
      if (part->master) {
        (*part->master)->send(subset.items, std::move(collect));
      } else {
        collect(std::vector<Result<Receipt>>(subset.items.size(), part->master.error()));
      }
    }
  }

  void decide(const SendPermit& permit, const std::string& broker, QueueOffset offset,
              Position position, Decision decision, Done<Status> done) override {
    at_master(permit, broker, done, [=](Master& master) {
      master.decide(permit, {permit.topic(), offset, position, permit.topic()}, decision, done);
    });
  }

  void recall(const SendPermit& permit, const std::string& broker, const std::string& handle,
              Done<Result<std::string>> done) override {
    at_master(permit, broker, done, [=](Master& master) { master.recall(permit, handle, done); });
  }

  void add_producer(const SendPermit& permit, TransactionListener& producer) override {
    producers_.add(permit, producer);
  }

  void remove_producer(const std::string& topic, TransactionListener& producer) override {
    producers_.remove(topic, producer);
  }

  void receive(ReceiveRequest request, ReceivePlan plan, std::stop_token stop,
               Done<Result<Deliveries>> done) override {
    const ReadPermit permit = request.permit;
    done = [this, permit, renews = plan.renews_leases,
            answer = std::move(done)](Result<Deliveries> found) {
      if (found && !found->messages.empty()) {
        if (Status kept = keep(permit, *found, renews); !kept) return answer(kept.error());
      }
      answer(std::move(found));
    };
    cluster_.find(permit.topic(),
                  [request = std::move(request), plan = std::move(plan), stop = std::move(stop),
                   done = std::move(done)](const Result<RouteQueues>& route) mutable {
                    if (!route) return done(route.error());
                    search_masters(*route, std::move(request), plan, stop, std::move(done));
                  });
  }

  void give_back(const ReadPermit& permit, const std::string& broker,
                 std::span<const Lease> leases) override {
    renewals_.give_back(source_of(permit, broker), leases);
  }

  void ack(const ReadPermit& permit, std::span<const ClientLease> leases,
           Done<std::vector<Status>> done) override {
    if (leases.empty()) return done({});
    std::map<std::string, Subset<Lease>> by_broker;
    for (std::size_t i = 0; i < leases.size(); ++i)
      by_broker[leases[i].broker].add(end_renewal(permit, leases[i]), i);
    const auto outcomes = std::make_shared<std::vector<Status>>(leases.size());
    const Countdown answered{by_broker.size(),
                             [outcomes, done = std::move(done)] { done(std::move(*outcomes)); }};
    for (auto& [broker, subset] : by_broker) {
      const auto collect = [outcomes, answered,
                            indexes = std::move(subset.indexes)](std::vector<Status> some) {
        for (std::size_t i = 0; i < indexes.size(); ++i)
          (*outcomes)[indexes[i]] = std::move(some[i]);
        answered();
      };
      cluster_.find_master(
          permit.topic(), broker,
          [permit, collect, these = std::move(subset.items)](const FoundMaster& master) {
            if (!master) return collect(std::vector<Status>(these.size(), master.error()));
            (*master)->ack(permit, these, collect);
          });
    }
  }

  void change_invisible(const ReadPermit& permit, const ClientLease& lease, TimeMs invisible_ms,
                        LeaseChange change, Done<Result<Lease>> done) override {
    at_master(permit, lease.broker, done,
              [=, current = end_renewal(permit, lease)](Master& master) {
                master.hide(permit, current, invisible_ms, change, done);
              });
  }

  void dead_letter(const ReadPermit& permit, const ClientLease& lease, Done<Status> done) override {
    at_master(permit, lease.broker, done,
              [=, current = end_renewal(permit, lease)](Master& master) {
                master.dead_letter(permit, current, done);
              });
  }

  void change_lite(const ReadPermit& permit, LiteChange change, Done<Status> done) override {
    change_lite_on_masters(cluster_, permit, std::move(change), std::move(done));
  }

  Status heartbeat(const Caller& caller) override {
    Status allowed = guard_.authorize(caller, {Action::connect});
    if (allowed) renewals_.heard_from(with_owned_client_id(guard_, caller).client_id);
    return allowed;
  }

  Status client_left(const Caller& caller) override {
    Status allowed = guard_.authorize(caller, {Action::connect});
    if (allowed) renewals_.client_left(with_owned_client_id(guard_, caller).client_id);
    return allowed;
  }

  void close() override { cluster_.close(); }

 private:
  /// Runs `use` on the broker group's master, or tells `done` why there is none.
  template <typename Outcome>
  void at_master(const TopicPermit& permit, const std::string& broker, const Done<Outcome>& done,
                 auto use) {
    cluster_.find_master(permit.topic(), broker,
                         [done, use = std::move(use)](const FoundMaster& master) {
                           master ? use(**master) : done(master.error());
                         });
  }

  void send_by_new_route(const SendPermit& permit, std::span<const Message> messages,
                         Done<Result<std::vector<RoutedReceipt>>> done) {
    const auto copies =
        std::make_shared<std::vector<OwnedMessage>>(messages.begin(), messages.end());
    cluster_.describe(permit.topic(), [this, permit, copies,
                                       done = std::move(done)](const Result<TopicRoute>& route) {
      if (!route) return done(route.error());
      std::vector<Message> views;
      views.reserve(copies->size());
      for (const OwnedMessage& copy : *copies) views.push_back(copy.view());
      send(permit, *route, views, done);
    });
  }

  void consult_any_master(const ConsumerRole& role, const Done<Result<GroupRules>>& done) {
    cluster_.find_any_master(
        role.subscriptions.empty() ? std::string{auto_create_model} : role.subscriptions[0].topic,
        [role, done](const FoundMaster& master) {
          if (master) return consult(**master, role, done);
          if (master.error().cause != Cause::no_such_topic) return done(master.error());
          // No broker is concerned yet, and the client gets a better answer when it subscribes.
          if (role.subscriptions.empty()) return done(GroupRules{});
          // Its broker may be restarting, and only that knows whether the group is FIFO.
          done(Error{Cause::unavailable, master.error().message});
        });
  }

  /// Another node's master knows only this node, so it cannot see that the client lost its right
  /// while the receive waited.
  Status keep(const ReadPermit& permit, const Deliveries& found, bool renews_leases) {
    Status allowed =
        guard_.authorize(permit.caller(), {Action::consume, permit.topic(), permit.group()});
    if (allowed && !renews_leases) return {};
    std::vector<Lease> leases;
    leases.reserve(found.messages.size());
    for (const Delivery& one : found.messages) {
      leases.emplace_back(one.lease).retries = std::max(one.message.numbers.reconsume_times, 0);
    }
    const Renewals::Source source = source_of(permit, found.origin.broker);
    allowed ? renewals_.hold(source, leases) : renewals_.give_back(source, leases);
    return allowed;
  }

  /// Gives the lease that holds the message now.
  Lease end_renewal(const ReadPermit& permit, const ClientLease& held) {
    return held.is_renewed ? renewals_.forget(source_of(permit, held.broker), held.lease)
                           : held.lease;
  }

  void hide(const Renewals::Source& source, const Lease& lease, std::optional<TimeMs> invisible_ms,
            LeaseChange change, const Done<Result<Lease>>& done) {
    const auto permit = grant<ReadPermit>(guard_.node(), source.topic, source.group);
    cluster_.find_master(source.topic, source.broker, [=](const FoundMaster& master) {
      if (!master) return done(master.error());
      if (invisible_ms) return (*master)->hide(permit, lease, *invisible_ms, change, done);
      (*master)->describe_group(permit.group(), [=](const Result<GroupRules>& rules) {
        if (!rules) return done(rules.error());
        const TimeMs delay = std::min(rules->delay_after(lease.retries), max_invisible_ms);
        (*master)->hide(permit, lease, delay, change, done);
      });
    });
  }

  void on_check(TransactionCheck check) {
    executor_.post(
        [this, check = std::move(check)]() mutable { producers_.pass_on(std::move(check)); });
  }

  void sweep_later() {
    executor_.post_after(sweep_interval, [this] {
      renewals_.sweep();
      producers_.rejoin();
      cluster_.sweep();
      sweep_later();
    });
  }

  const Guard& guard_;
  Executor& executor_;
  Cluster cluster_;
  Renewals renewals_;
  Producers producers_{cluster_, guard_};
  std::atomic<std::uint32_t> sends_ = 0;
};

}  // namespace

std::unique_ptr<Gateway> GatewayFactory::open(GatewayOptions options) {
  if (!options.connect) {
    options.connect = [this](const MasterAddress& master, OnCheck on_check) {
      const std::scoped_lock lock{mutex_};
      return offered_ ? offered_(master, std::move(on_check)) : nullptr;
    };
  }
  return std::make_unique<NodeGateway>(routing_, guard_, broker_, options);
}

void GatewayFactory::offer_connections(ConnectToMaster connect) {
  const std::scoped_lock lock{mutex_};
  offered_ = std::move(connect);
}

}  // namespace keel::gateway
