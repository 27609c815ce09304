// Faults that hit one topic or one call, and running a broker until it is idle.

#include "extending/fixture.hpp"

namespace keel::test {
namespace {

struct AimedFaults : ::testing::Test {
  /// A dot for each send that succeeds, and an x for each that fails.
  std::string send(const Texts& topics) {
    std::string marks;
    for (const std::string& topic : topics)
      marks += client.call(requests::send(topic, 0, "paid")).code == 0 ? '.' : 'x';
    return marks;
  }

  TestBroker broker{{"topics.a.queues=1", "topics.b.queues=1"}};
  RemotingClient client{broker.address("remoting")};
};

TEST_F(AimedFaults, HitOneTopic) {
  broker.inject({.send_errors = 100, .topic = "a"});
  EXPECT_EQ(send({"a", "b", "a", "b"}), "x.x.");
  broker.inject({.read_errors = 100, .topic = "a"});
  EXPECT_EQ(send({"a"}), ".");
  EXPECT_THROW(broker.read("a"), std::runtime_error);
  EXPECT_EQ(broker.read("b").size(), 2U);
}

TEST_F(AimedFaults, HitTheNthCall) {
  broker.inject({.full_disk = 100, .nth = 3});
  EXPECT_EQ(send({"a", "new", "a", "a"}), "..x.");
  broker.inject({.send_errors = 100, .topic = "b", .nth = 2});
  EXPECT_EQ(send({"a", "b", "a", "b", "b"}), "...x.");
}

TEST_F(AimedFaults, AfterAFailedSyncNothingMoreIsAcknowledged) {
  broker.inject({.sync_errors = 100, .topic = "b"});
  EXPECT_EQ(send({"a", "b", "a"}), ".xx");
  EXPECT_THAT(Shell{broker.address("nameserver")}.run({"doctor", "--watch", "1ms"}).output,
              HasSubstr("until a restart"));
}

TEST_F(AimedFaults, ALostAnswerMakesAProducerSendTwice) {
  Shell{broker.address("nameserver")}.keel(
      {"fault", "set", "--lost-answers", "100", "--topic", "a", "--nth", "1"});
  EXPECT_EQ(send({"b"}), ".");
  must(must(client::Producer::create({broker.connection()})).send({.topic = "a", .body = "paid"}));
  EXPECT_THAT(bodies(broker.read("a")), ElementsAre("paid", "paid"));
}

TEST(UntilIdle, RunsAWholeChainOfRetries) {
  TestBroker broker;
  broker.send({.topic = "orders", .body = "poison"});
  std::atomic<int> deliveries = 0;
  const auto consumer = must(client::PushConsumer::start({.connection = broker.connection(),
                                                          .group = "billing",
                                                          .subscriptions = {{"orders", {}}},
                                                          .start = client::Start::first(),
                                                          .flow = {.commit_interval = 50ms}},
                                                         [&](auto /*messages*/) {
                                                           ++deliveries;
                                                           return client::Outcome::retry;
                                                         }));
  Shell{broker.address("nameserver")}.keel({"clock", "advance", "--until-idle"});
  EXPECT_EQ(deliveries, 17);
  EXPECT_EQ(broker.read("%DLQ%billing").size(), 1U);
}

TEST(UntilIdle, FiresEveryTimer) {
  TestBroker broker;
  for (const auto delay : {1h, 30h}) broker.send({.topic = "orders", .delay = delay});
  broker.advance_until_idle();
  EXPECT_EQ(broker.read("orders").size(), 2U);
}

TEST(UntilIdle, FailsAtOnceIfATimerCannotBeStored) {
  TestBroker broker;
  broker.send({.topic = "orders", .delay = 1h});
  broker.inject({.send_errors = 100});
  EXPECT_THAT([&] { broker.advance_until_idle(); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("cannot be delivered")));
}

TEST(SyncErrors, AreRefusedUnderAsyncFlush) {
  const TempDir store;
  TestBroker broker{{"storage.faulty.wraps=commitlog", "storage.commitlog.flush=async",
                     "storage.commitlog.path=" + store.path().string()}};
  EXPECT_THROW(broker.inject({.sync_errors = 100}), std::runtime_error);
}

}  // namespace
}  // namespace keel::test
