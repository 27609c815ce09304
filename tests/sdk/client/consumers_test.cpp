// The pull consumer and the simple consumer.

#include <keel/client/pull_consumer.hpp>
#include <keel/client/simple_consumer.hpp>

#include "sdk/client/fixture.hpp"

namespace keel::client {
namespace {

using Pulling = OnAnyBroker;
using Receiving = OnAnyBroker;

Texts poll_for(PullConsumer& consumer, std::size_t count) {
  Texts bodies;
  while (bodies.size() < count) {
    const Texts more = bodies_of(must(consumer.poll(60s)));
    if (more.empty()) break;
    bodies.insert(bodies.end(), more.begin(), more.end());
  }
  return bodies;
}

TEST_F(Pulling, SeeksAndCommitsOnlyWhenTold) {
  create_topic(1);
  send(numbered(0, 5));
  PullConsumer consumer = must(PullConsumer::create({.connection = connection, .group = group}));
  const Queue queue = must(consumer.queues(topic)).at(0);

  consumer.seek(queue, 3);
  EXPECT_THAT(poll_for(consumer, 2), ElementsAre("3", "4"));
  EXPECT_EQ(must(consumer.committed(queue)), std::nullopt);
  must(consumer.commit());
  EXPECT_EQ(must(consumer.committed(queue)), 5);

  consumer.seek(queue, must(consumer.find(queue, Start::first())));
  EXPECT_THAT(poll_for(consumer, 5), ElementsAreArray(numbered(0, 5)));
  EXPECT_EQ(must(consumer.find(queue, Start::last())), 5);
}

TEST_F(Pulling, AWaitingPollGetsOnlyWhatItsFilterTakes) {
  create_topic(1);
  for (const Filter& filter : {Filter::tags("Aa || c"), Filter::sql("n > 1")}) {
    PullConsumer consumer =
        must(PullConsumer::create({.connection = connection, .filter = filter}));
    const Queue queue = must(consumer.queues(topic)).at(0);
    consumer.seek(queue, must(consumer.find(queue, Start::last())));
    EXPECT_THAT(must(consumer.poll(0s)), SizeIs(0));

    Producer producer = new_producer();
    // "BB" has the hash of "Aa".
    must(producer.send({.topic = topic, .body = "no", .tag = "BB", .properties = {{"n", "1"}}}));
    must(producer.send({.topic = topic, .body = "yes", .tag = "Aa", .properties = {{"n", "2"}}}));
    EXPECT_THAT(poll_for(consumer, 1), ElementsAre("yes"));
  }
}

TEST_F(Receiving, WhatIsNotAcknowledgedComesAgain) {
  create_topic(1);
  SimpleConsumer consumer = must(SimpleConsumer::create(
      {.connection = connection, .group = group, .topic = topic, .from_first = true}));
  send({"acked", "extended", "dropped"});
  ASSERT_TRUE(holds(topic, SizeIs(3)));
  std::vector<Leased> first = must(consumer.receive(32, 5s, 30s));
  ASSERT_THAT(bodies_of(first), ElementsAre("acked", "extended", "dropped"));
  must(consumer.ack(first[0]));
  must(consumer.change_invisible_time(first[1], 1h));

  std::vector<Leased> again;
  ASSERT_TRUE(becomes([&] { return bodies_of(again = must(consumer.receive(32, 1h, 1s))); },
                      ElementsAre("dropped")));
  EXPECT_EQ(again[0].retries, 1);
  EXPECT_EQ(again[0].topic, topic);
  must(consumer.ack(again[0]));
  must(consumer.ack(first[1]));
}

}  // namespace
}  // namespace keel::client
