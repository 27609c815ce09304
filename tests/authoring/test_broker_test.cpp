// TestBroker, and the same controls from the command line.

#include <atomic>
#include <keel/client/simple_consumer.hpp>

#include "authoring/fixture.hpp"

namespace keel::test {
namespace {

bool is_sent(TestBroker& broker) {
  try {
    broker.send({.topic = "orders", .body = "paid"});
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

TEST(TestControls, ATimerFiresOnceTheClockHasAdvancedEnough) {
  TestBroker broker;
  broker.send({.topic = "orders", .body = "remind", .delay = 3h});
  broker.advance_clock(2h);
  EXPECT_EQ(bodies(broker.read("orders")), Texts{});
  broker.advance_clock(1h);
  const auto fired = broker.read("orders");
  ASSERT_EQ(bodies(fired), Texts{"remind"});
  EXPECT_LT(fired[0].stored_at, std::chrono::system_clock::now() + 1min) << "wall time has moved";
}

TEST(TestControls, SixteenRetriesEndInTheDeadLetterQueue) {
  TestBroker broker;
  broker.send({.topic = "orders", .body = "poison"});
  std::atomic<int> deliveries = 0;
  const auto consumer = must(client::PushConsumer::start({.connection = broker.connection(),
                                                          .group = "billing",
                                                          .subscriptions = {{"orders", {}}},
                                                          .start = client::Start::first()},
                                                         [&](auto /*messages*/) {
                                                           ++deliveries;
                                                           return client::Outcome::retry;
                                                         }));
  while (broker.read("%DLQ%billing").empty()) broker.advance_clock(2h);
  EXPECT_EQ(deliveries, 17);
}

TEST(TestControls, ALeaseRunsOut) {
  TestBroker broker;
  broker.send({.topic = "orders", .body = "paid"});
  auto consumer = must(client::SimpleConsumer::create(
      {broker.connection(), "billing", "orders", {}, /*from_first=*/true}));
  ASSERT_EQ(must(consumer.receive(1, 1h, 10s)).size(), 1U);
  EXPECT_TRUE(must(consumer.receive(1, 1h, 0s)).empty());
  broker.advance_clock(1h);
  EXPECT_EQ(must(consumer.receive(1, 1h, 10s)).at(0).retries, 1);
}

TEST(TestControls, AnOpenTransactionIsChecked) {
  TestBroker broker{{"broker.transaction_timeout=1h"}};
  auto producer = must(client::Producer::create(
      {.connection = broker.connection(),
       .checker = [](const client::Received&) { return client::Verdict::commit; }}));
  must(producer.prepare({.topic = "orders", .body = "paid"}));
  broker.advance_clock(1h);
  EXPECT_TRUE(becomes([&] { return bodies(broker.read("orders")); }, Texts{"paid"}));
}

TEST(TestControls, ResetLeavesOnlyWhatIsDeclared) {
  TestBroker broker{{"topics.orders.queues=2"}};
  broker.send({.topic = "orders", .body = "now"});
  broker.send({.topic = "orders", .body = "later", .delay = 1h});
  broker.send({.topic = "refunds", .body = "now"});
  broker.inject({.full_disk = 100});
  broker.reset();
  broker.advance_clock(2h);

  const Shell shell{broker.address("nameserver")};
  EXPECT_EQ(shell.report({"topic", "describe", "orders"})["messages"], 0);
  EXPECT_TRUE(shell.exits(1, {"topic", "describe", "refunds"}, "refunds"));
  EXPECT_EQ(broker.send({.topic = "refunds"}).offset, 0);
}

TEST(FaultyStorage, FailsOnCommandAndKeepsNothingOfAFailedSend) {
  TestBroker broker;
  ASSERT_TRUE(is_sent(broker));
  broker.inject({.full_disk = 100});
  EXPECT_FALSE(is_sent(broker));
  EXPECT_EQ(broker.read("orders").size(), 1U);
  broker.inject({.send_errors = 100, .read_errors = 100});
  EXPECT_FALSE(is_sent(broker));
  EXPECT_THROW(broker.read("orders"), std::runtime_error);
  broker.inject({});
  EXPECT_TRUE(is_sent(broker));
  EXPECT_EQ(broker.read("orders").size(), 2U);
}

TEST(FaultyStorage, ATimerThatFoundTheDiskFullFiresAtTheNextAdvance) {
  TestBroker broker;
  broker.send({.topic = "orders", .body = "remind", .delay = 1h});
  broker.inject({.full_disk = 100});
  broker.advance_clock(1h);
  broker.inject({});
  broker.advance_clock(0h);
  EXPECT_EQ(bodies(broker.read("orders")), Texts{"remind"});
}

TEST(FaultyStorage, ADelayOutlastsAnImpatientClient) {
  TestBroker broker{{"topics.orders.queues=1", "storage.faulty.send_delay=600ms"}};
  client::Connection impatient = broker.connection();
  impatient.timeout = 300ms;
  auto producer = must(client::Producer::create({.connection = impatient, .retries = 0}));
  EXPECT_FALSE(producer.send({.topic = "orders"}).ok());
  EXPECT_TRUE(is_sent(broker));
}

TEST(FaultyStorage, TheSeedDecidesWhichSendsFail) {
  const auto outcomes = [](const std::string& seed) {
    TestBroker broker{
        {"topics.orders.queues=1", "storage.faulty.send_errors=50", "storage.faulty.seed=" + seed}};
    std::string marks;
    while (marks.size() < 40) marks += is_sent(broker) ? '.' : 'x';
    return marks;
  };
  const std::string first = outcomes("1");
  EXPECT_EQ(outcomes("1"), first);
  EXPECT_NE(outcomes("2"), first);
}

TEST(TestControls, WorkFromTheCommandLine) {
  const TempDir folder;
  const std::string file = KEEL_SOURCE_DIRECTORY "/conf/testing.toml";
  KeelProcess broker{{"serve", "-c", file, "--ready-file", "ready.json"}, folder.path()};
  ASSERT_THAT(broker.read_line(), HasSubstr("ready")) << broker.errors();
  const Shell shell{json::parse(read_file(folder.path() / "ready.json")).at("nameserver")};

  shell.keel({"send", "orders", "--delay", "2h"}, "remind\n");
  shell.keel({"clock", "advance", "2h"});
  EXPECT_EQ(shell.keel({"consume", "orders", "--count", "1"}), "remind\n");
  shell.keel({"fault", "set", "--full-disk", "100"});
  EXPECT_TRUE(shell.exits(1, {"send", "orders"}, "full", "lost\n"));
  shell.keel({"reset"});
  EXPECT_TRUE(shell.exits(1, {"topic", "describe", "orders"}, "orders"));

  EXPECT_EQ(broker.stop(SIGTERM), 0);
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "ready.json"));
}

TEST(ServeForTests, NeedsNoFileAndStopsWhenItsInputEnds) {
  const TempDir folder;
  const Finished finished = run_keel({"serve", "--for-tests"}, folder.path());
  EXPECT_EQ(finished.exit_code, 0) << finished.errors;
  EXPECT_THAT(finished.errors, HasSubstr("test_controls is on"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace keel::test
