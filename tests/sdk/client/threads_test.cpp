// Four network threads, with every kind of client and chore at once. Its main use is under
// ThreadSanitizer.
#include <atomic>
#include <future>
#include <keel/client/pull_consumer.hpp>
#include <keel/client/simple_consumer.hpp>
#include <thread>

#include "sdk/client/fixture.hpp"

namespace keel::client {
namespace {

class OwnBrokerWithFourThreads : public testing::Test {
 protected:
  static constexpr int producers = 3;
  static constexpr int sends_each = 400;
  static constexpr int wanted = producers * sends_each / 2;

  void produce(int producer) const {
    Producer sender = stage.new_producer();
    for (int i = 0; i < sends_each; ++i) {
      const std::string number = std::to_string((producer * sends_each) + i);
      must(sender.send({.topic = stage.topic,
                        .body = number,
                        .properties = {{"even", i % 2 == 0 ? "true" : "false"}}}));
    }
  }

  /// Returns what this member got, once the group's members have had everything between them.
  Texts pop(std::atomic<int>& popped) const {
    SimpleConsumer consumer =
        must(SimpleConsumer::create({stage.connection, "poppers", stage.topic, filter, true}));
    Texts bodies;
    while (popped < wanted) {
      for (const Leased& message : must(consumer.receive(8, 1h, 100ms))) {
        must(consumer.ack(message));
        bodies.push_back(message.body);
        ++popped;
      }
    }
    return bodies;
  }

  Texts pull() const {
    PullConsumer consumer =
        must(PullConsumer::create({.connection = stage.connection, .filter = filter}));
    for (const Queue& queue : must(consumer.queues(stage.topic))) consumer.seek(queue, 0);
    Texts bodies;
    while (std::ssize(bodies) < wanted) {
      for (const Received& message : must(consumer.poll(1s))) bodies.push_back(message.body);
    }
    return bodies;
  }

  void create_and_delete(const std::stop_token& stop) const {
    Stage own{broker.address("nameserver")};
    while (!stop.stop_requested()) {
      must(admin::create_topic(own.cluster(), {.name = "brief", .queues = 2}));
      must(admin::delete_topic(own.cluster(), "brief"));
    }
  }

  test::BrokerProcess broker{R"(
      transport.remoting = { listen = "127.0.0.1:0", nameserver_listen = "127.0.0.1:0", threads = 4 }
      storage.commitlog = { reserve = "0B" }
      replication.standalone = {}
      filter.sql92 = {})"};
  Stage stage{broker.address("nameserver")};
  const Filter filter = Filter::sql("even = 'true'");
};

TEST_F(OwnBrokerWithFourThreads, DeliversEachMessageOnceToEachGroup) {
  stage.create_topic(4);
  std::atomic<int> popped = 0;
  std::vector<std::future<Texts>> poppers(4);
  std::vector<std::future<Texts>> pullers(2);
  for (auto& popper : poppers) popper = std::async(std::launch::async, [&] { return pop(popped); });
  for (auto& puller : pullers) puller = std::async(std::launch::async, [&] { return pull(); });
  {
    const std::jthread chores{[this](const std::stop_token& stop) { create_and_delete(stop); }};
    std::vector<std::jthread> senders;
    senders.reserve(producers);
    for (int i = 0; i < producers; ++i) senders.emplace_back([this, i] { produce(i); });
  }

  std::multiset<std::string> expected;
  for (int i = 0; i < wanted; ++i) expected.insert(std::to_string(2 * i));
  std::multiset<std::string> all_popped;
  for (auto& popper : poppers)
    std::ranges::move(popper.get(), std::inserter(all_popped, all_popped.end()));
  EXPECT_EQ(all_popped, expected);
  for (auto& puller : pullers) {
    const Texts pulled = puller.get();
    EXPECT_EQ(std::multiset(pulled.begin(), pulled.end()), expected);
  }
  EXPECT_EQ(broker.terminate(), 0) << broker.log();
}

}  // namespace
}  // namespace keel::client
