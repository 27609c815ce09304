// What is answered only once it is confirmed, with the test in the place of the replicas.

#include "core/broker/test_broker.hpp"
#include "services/name_service.hpp"
#include "services/services.hpp"
#include "support/becomes.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;

struct HeldReplication final : Replication {
  Result<std::string> start(const ReplicationContext& context) override {
    broker = &context.broker;
    must(broker->lead({.epoch = context.storage.bounds().epoch + 1}));
    return std::string{};
  }
  void stored(Position end) override {
    if (commits) broker->committed(end);
  }
  void appended() override {}
  void stop() override {}

  ReplicationListener* broker = nullptr;
  std::atomic<bool> commits = true;
};

/// The answer of a call, once it has come.
template <typename T>
class Pending {
 public:
  explicit Pending(const auto& start) {
    const auto promise = std::make_shared<std::promise<T>>();
    answer_ = promise->get_future();
    start([promise](T outcome) { promise->set_value(std::move(outcome)); });
  }
  bool has_come() const {
    return answer_.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
  }
  T get() { return answer_.get(); }

 private:
  std::future<T> answer_;
};

struct Confirming : testing::Test {
  using Call = std::function<void(const Done<Status>&)>;
  using Held = Result<std::vector<bool>>;

  Confirming() { names.confirm_with(broker->confirming); }
  ~Confirming() override { broker.stop(); }

  static auto without_value(const Done<Status>& done) {
    return [done](const auto& result) { done(result ? Status{} : result.error()); };
  }

  /// One of each kind of change, each of which appends something.
  std::map<std::string, Call> changes() {
    must(broker->catalog.put_topic("old", {}));
    must(broker->catalog.put_group("old", {}));
    must(broker->locking.lock("g", "a", {&orders, 1}));
    must(broker.send(orders, "x"));
    const LeaseId lease = must(broker.pop({.group = "poppers", .queue = orders})).at(0);
    const Receipt timer = must(broker.send(orders, "x", {{"TIMER_DELAY_SEC", "60"}}));
    const auto decide = [this](Decision decision) -> Call {
      const Receipt half = must(broker.send(orders, "x", {{"TRAN_MSG", "true"}, {"PGROUP", "p"}}));
      return [=, this](const auto& done) {
        node->deferring.decide({}, {"p", half.offset, half.position}, decision, done);
      };
    };
    return {
        {"recall",
         [=, this](const auto& done) {
           node->deferring.recall({}, "orders", timer.recall_handle, without_value(done));
         }},
        {"commit", decide(Decision::commit)},
        {"rollback", decide(Decision::roll_back)},
        {"lock",
         [this](const auto& done) {
           node->locking.lock({}, "h", "a", {&orders, 1}, without_value(done));
         }},
        {"unlock",
         [this](const auto& done) { node->locking.unlock({}, "g", "a", {&orders, 1}, done); }},
        {"reset",
         [this](const auto& done) {
           node->resetting.reset({}, {"g", "orders"}, without_value(done));
         }},
        {"put_topic", [this](const auto& done) { node->catalog.put_topic({}, "put", {}, done); }},
        {"create_topic",
         [this](const auto& done) { node->catalog.create_topic({}, "made", {}, done); }},
        {"put_group", [this](const auto& done) { node->catalog.put_group({}, "put", {}, done); }},
        {"delete_topic",
         [this](const auto& done) { node->deleting.delete_topic({}, "old", done); }},
        {"delete_group",
         [this](const auto& done) { node->deleting.delete_group({}, "old", done); }},
        {"set_mode",
         [this](const auto& done) {
           node->assigning.set_mode({}, "g", "orders", {.pop = true}, done);
         }},
        {"auto_creation",
         [this](const auto& done) {
           node->catalog.set_auto_creation({}, {.topics = false}, done);
         }},
        {"dead_letter",
         [=, this](const auto& done) {
           node->popping.dead_letter({}, "poppers", "orders", lease, done);
         }},
        {"name setting", [this](const auto& done) { names.put_setting({}, "s", "k", "v", done); }},
    };
  }

  Position log_end() { return broker.storage().bounds().end; }

  /// Starts the call, and returns once it has appended.
  Pending<Status> append(const Call& call) {
    const Position before = log_end();
    Pending<Status> pending{call};
    EXPECT_TRUE(becomes([&] { return log_end(); }, testing::Gt(before)));
    return pending;
  }

  void commit_all() { replicas.broker->committed(log_end()); }
  void lose_replicas() const { replicas.broker->admit(Error{Cause::unavailable, "too few"}); }

  Pending<Held> lock(std::string_view client, std::initializer_list<QueueName> queues = {orders}) {
    return Pending<Held>{
        [&](const auto& done) { node->locking.lock({}, "g", client, queues, done); }};
  }

  HeldReplication replicas;
  TestBroker broker{{.storage = "memory", .replication = &replicas}};
  access::Users users{std::nullopt};
  services::NameService names{broker.routes(), users};
  const std::shared_ptr<const BrokerServices> node =
      services::make_services(broker.engine().components(), users, broker.routes(),
                              broker.rig.host(std::span<const keel_setting>{}));
};

TEST_F(Confirming, EachChangeAndItsRepeatWaitForTheCommit) {
  const auto all = changes();
  replicas.commits = false;
  for (const auto& [name, call] : all) {
    SCOPED_TRACE(name);
    Pending<Status> first = append(call);
    Pending<Status> repeat{call};
    EXPECT_FALSE(first.has_come());
    EXPECT_FALSE(repeat.has_come());
    // A repeat on a worker may append after the first commit.
    EXPECT_TRUE(becomes(
        [&] {
          commit_all();
          return first.has_come() && repeat.has_come();
        },
        true));
    EXPECT_TRUE(first.get().ok());
    const Status repeated = repeat.get();
    EXPECT_TRUE(repeated.ok() || repeated.error().cause == Cause::too_late);
  }
}

TEST_F(Confirming, WithTooFewReplicasNoChangeIsAppended) {
  const auto all = changes();
  lose_replicas();
  const Position before = log_end();
  for (const auto& [name, call] : all) {
    if (name == "lock") continue;  // It makes its consumer group on first use.
    EXPECT_TRUE(fails(Pending<Status>{call}.get(), Cause::unavailable, "too few")) << name;
  }
  EXPECT_TRUE(fails(lock("a", {{"orders", 1}}).get(), Cause::unavailable, "too few"));
  EXPECT_EQ(log_end(), before);
}

TEST_F(Confirming, AChangeThatTimesOutIsAnsweredAsUnconfirmed) {
  const auto all = changes();
  replicas.commits = false;
  for (const auto& [name, call] : all) {
    replicas.broker->admit({});
    Pending<Status> pending = append(call);
    lose_replicas();
    EXPECT_TRUE(fails(pending.get(), Cause::unconfirmed, "stored but unconfirmed")) << name;
  }
}

TEST_F(Confirming, AChangeFailsIfTheLeaderStepsDownFirst) {
  replicas.commits = false;
  Pending<Status> pending =
      append([&](const auto& done) { node->catalog.put_topic({}, "t", {}, done); });
  replicas.broker->follow(1);
  commit_all();
  EXPECT_TRUE(fails(pending.get(), Cause::unavailable));
}

TEST_F(Confirming, OnlyALockWhoseGrantIsCommittedIsRenewedWithoutWaiting) {
  EXPECT_THAT(must(lock("a").get()), ElementsAre(true));
  replicas.commits = false;
  Pending<Held> renewal = lock("a");
  ASSERT_TRUE(renewal.has_come());
  EXPECT_THAT(must(renewal.get()), ElementsAre(true));

  Pending<Held> mixed = lock("a", {orders, {"orders", 1}});
  Pending<Held> early_renewal = lock("a", {{"orders", 1}});
  EXPECT_FALSE(mixed.has_come());
  EXPECT_FALSE(early_renewal.has_come());
  lose_replicas();
  EXPECT_THAT(must(mixed.get()), ElementsAre(true, false));
  EXPECT_FALSE(early_renewal.get().ok());

  for (int renewals = 0; renewals < 5; ++renewals) {
    broker.advance(20 * seconds);
    EXPECT_THAT(must(lock("a", {orders, {"orders", 1}}).get()), ElementsAre(true, false));
    EXPECT_THAT(must(lock("b").get()), ElementsAre(false));
  }
}

TEST_F(Confirming, ANewLeaderExtendsEvenALockWhoseRenewalsItLacks) {
  must(lock("a").get());
  const Position replicated = log_end();
  replicas.commits = false;
  for (int renewals = 0; renewals < 5; ++renewals) {
    broker.advance(20 * seconds);
    EXPECT_THAT(must(lock("a").get()), ElementsAre(true));
  }
  replicas.broker->follow(1);
  must(replicas.broker->truncate(replicated));
  replicas.commits = true;
  must(replicas.broker->lead({.epoch = 9}));

  broker.advance(60 * seconds - 1);
  EXPECT_THAT(must(lock("b").get()), ElementsAre(false));
  broker.advance(1);
  EXPECT_THAT(must(lock("b").get()), ElementsAre(true));
}

TEST_F(Confirming, ConsumersWorkOnWithTooFewReplicas) {
  must(broker.send(orders, "x"));
  replicas.commits = false;
  lose_replicas();
  broker.connect({"c", {}, {{"new", false, {{"orders"}}}}});
  EXPECT_TRUE(broker->catalog.find_topic("%RETRY%new"));
  must(node->offsets.commit({}, "pullers", orders, 1, Committer::consumer));
  const Acknowledgement ack{"new", "orders",
                            must(broker.pop({.group = "new", .queue = orders})).at(0)};
  EXPECT_EQ(must(node->popping.ack({&ack, 1}).at(0)), LeaseState::current);
}

TEST_F(Confirming, ATransactionUsesUpNoCheckWhileDecisionsAreRefused) {
  const auto producer = broker.connect({"c", {"p"}});
  const Receipt half = must(broker.send(orders, "x", {{"TRAN_MSG", "true"}, {"PGROUP", "p"}}));
  lose_replicas();
  for (int checks = 0; checks < 20; ++checks) {
    must(broker->membership.join_producer_group(producer->session, "p"));
    broker.advance(30 * seconds);
  }
  EXPECT_THAT(producer->checks, testing::IsEmpty());

  replicas.broker->admit({});
  broker.advance(seconds);
  EXPECT_THAT(producer->checks, testing::SizeIs(1));
  must(broker->transacting.decide({"p", half.offset, half.position}, Decision::commit));
}

}  // namespace
}  // namespace keel::test
