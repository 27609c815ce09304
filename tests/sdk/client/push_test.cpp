#include <keel/names.hpp>
#include <latch>

#include "admin/progress.hpp"
#include "admin/reset.hpp"
#include "sdk/client/fixture.hpp"

namespace keel::client {
namespace {

using Pushing = OnAnyBroker;
using OwnBrokerPushing = OnAnyBroker;

TEST_F(Pushing, AGroupGoesOnWhereItStopped) {
  create_topic(4);
  Inbox inbox;
  for (const int end : {50, 100}) {
    send(numbered(end - 50, end));
    PushConsumer consumer = must(PushConsumer::start(member(), inbox.listener()));
    ASSERT_TRUE(inbox.gets(testing::IsSupersetOf(numbered(0, end))));
    must(consumer.stop());
  }
  EXPECT_THAT(inbox.messages(), SizeIs(100));
}

TEST_F(Pushing, ANewGroupStartsAtTheEndOrAtATime) {
  create_topic(1);
  send({"old"});
  ASSERT_TRUE(holds(topic, SizeIs(1)));
  const Time between = stored_in(topic).front().stored_at + 1ms;
  ASSERT_TRUE(becomes(wall_clock, testing::Gt(between)));
  send({"newer"});
  ASSERT_TRUE(holds(topic, SizeIs(2)));

  Inbox from_last;
  Inbox from_time;
  PushConsumerOptions options = member();
  options.start = Start::last();
  const PushConsumer one = must(PushConsumer::start(options, from_last.listener()));
  options.group += "2";
  options.start = Start::at(between);
  options.orderly = true;
  const PushConsumer other = must(PushConsumer::start(options, from_time.listener()));
  send({"newest"});
  EXPECT_TRUE(from_last.gets(ElementsAre("newest")));
  EXPECT_TRUE(from_time.gets(ElementsAre("newer", "newest")));
}

TEST_F(Pushing, APlannedRebalanceUnderLoadRepeatsNothing) {
  create_topic(8);
  Inbox inbox;
  int sent = 0;
  const auto send_until = [&](const PushConsumer& consumer, std::size_t queues) {
    const auto send_and_look = [&] {
      send(numbered(sent, sent + 16));
      sent += 16;
      return queues_of(consumer);
    };
    return becomes(send_and_look, SizeIs(queues));
  };
  PushConsumer first = must(PushConsumer::start(member(), inbox.listener()));
  ASSERT_TRUE(send_until(first, 8));
  PushConsumer second = must(PushConsumer::start(member(), inbox.listener()));
  ASSERT_TRUE(send_until(second, 4));
  ASSERT_TRUE(send_until(first, 4));
  must(first.stop());
  ASSERT_TRUE(send_until(second, 8));

  ASSERT_TRUE(inbox.gets(SizeIs(testing::Ge(sent))));
  must(second.stop());
  Texts bodies = bodies_of(inbox.messages());
  std::ranges::sort(bodies, {}, [](const std::string& body) { return std::stoi(body); });
  EXPECT_EQ(bodies, numbered(0, sent));
}

TEST_F(Pushing, AListenerThatThrowsIsRetriedAndThenTheMessageIsDead) {
  create_topic(1);
  PushConsumerOptions options = member();
  options.max_retries = 2;
  options.connection.on_error = [](const Error& /*error*/) {};
  Inbox inbox;
  const PushConsumer consumer =
      must(PushConsumer::start(options, inbox.listener([](const Received& /*message*/) -> Outcome {
        throw std::runtime_error{"no"};
      })));
  send({"poison"});

  ASSERT_TRUE(holds(dead_letter_topic(group), ElementsAre("poison")));
  using testing::Field;
  EXPECT_THAT(inbox.messages(),
              ElementsAre(Field(&Received::retries, 0), Field(&Received::retries, 1),
                          Field(&Received::retries, 2)));
  EXPECT_THAT(inbox.messages(), testing::Each(Field(&Received::topic, topic)));
}

TEST_F(Pushing, AnOrderlyFailureHoldsUpItsQueue) {
  create_topic(1);
  send({"a", "b", "c"});
  PushConsumerOptions options = member();
  options.orderly = true;
  Inbox inbox;
  const PushConsumer consumer =
      must(PushConsumer::start(options, inbox.listener([](const Received& message) {
        return message.body == "b" && message.retries < 2 ? Outcome::retry : Outcome::done;
      })));
  EXPECT_TRUE(inbox.gets(ElementsAre("a", "b", "b", "b", "c")));
}

TEST_F(Pushing, BroadcastMembersEachGetAllAndKeepTheirOwnOffsets) {
  create_topic(2);
  const test::TempDir folder;
  const auto listen = [&](const char* file, Inbox& inbox) {
    PushConsumerOptions options = member();
    options.broadcasting = true;
    options.offsets_file = folder.path() / file;
    return must(PushConsumer::start(options, inbox.listener()));
  };
  Inbox stays;
  Inbox returns;
  const PushConsumer staying = listen("stays", stays);
  for (const int end : {10, 20}) {
    send(numbered(end - 10, end));
    const PushConsumer returning = listen("returns", returns);
    EXPECT_TRUE(returns.gets(UnorderedElementsAreArray(numbered(0, end))));
  }
  EXPECT_TRUE(stays.gets(UnorderedElementsAreArray(numbered(0, 20))));
}

TEST_F(Pushing, ABroadcastMemberDoesNotGiveUpOnAMessage) {
  create_topic(1);
  const test::TempDir folder;
  PushConsumerOptions options = member();
  options.broadcasting = true;
  options.offsets_file = folder.path() / "offsets";
  options.retry_pause = 1ms;
  Inbox inbox;
  const PushConsumer consumer =
      must(PushConsumer::start(options, inbox.listener([](const Received& message) {
        return message.retries < 20 ? Outcome::retry : Outcome::done;
      })));
  send({"stubborn"});
  EXPECT_TRUE(inbox.gets(SizeIs(21)));
}

TEST_F(Pushing, OneStuckMessageStopsPullingAtTheSpanAndIsNotCommittedPast) {
  create_topic(1);
  send(numbered(0, 200));
  PushConsumerOptions options = member();
  options.flow.max_offset_span = 50;
  std::latch release{1};
  Inbox inbox;
  const PushConsumer consumer =
      must(PushConsumer::start(options, inbox.listener([&](const Received& message) {
        if (message.offset == 3) release.wait();
        return Outcome::done;
      })));
  const auto stuck = [&] {
    return queues_of(consumer).empty() ? QueueProgress{} : consumer.progress().back();
  };
  EXPECT_TRUE(inbox.gets(SizeIs(testing::Ge(20))));
  EXPECT_TRUE(becomes([&] { return stuck().cached_messages; }, 1));
  EXPECT_EQ(stuck().first_unfinished, 3);
  EXPECT_THAT(inbox.messages(), SizeIs(testing::Le(3 + 50 + 32)));
  release.count_down();
  EXPECT_TRUE(inbox.gets(SizeIs(200)));
}

TEST_F(Pushing, AListenerGetsBatchesOfTheSizeAskedFor) {
  create_topic(1);
  send(numbered(0, 12));
  ASSERT_TRUE(holds(topic, SizeIs(12)));
  PushConsumerOptions options = member();
  options.flow.consume_batch = 4;
  std::atomic<int> full_batches = 0;
  const PushConsumer consumer =
      must(PushConsumer::start(options, [&](std::span<const Received> messages) {
        full_batches += messages.size() == 4 ? 1 : 100;
        return Outcome::done;
      }));
  EXPECT_TRUE(becomes([&] { return full_batches.load(); }, 3));

  options.flow.consume_batch = 33;
  EXPECT_TRUE(
      fails(PushConsumer::start(options, Inbox{}.listener()), Cause::invalid_argument, "1 to 32"));
}

TEST_F(Pushing, ThreadsAreAddedWhileAllAreBusy) {
  create_topic(1);
  send(numbered(0, 4));
  PushConsumerOptions options = member();
  options.flow.min_threads = 1;
  options.flow.max_threads = 4;
  std::latch release{1};
  Inbox inbox;
  const PushConsumer consumer =
      must(PushConsumer::start(options, inbox.listener([&](const Received& /*message*/) {
        release.wait();
        return Outcome::done;
      })));
  EXPECT_TRUE(inbox.gets(SizeIs(4)));
  release.count_down();
}

TEST_F(Pushing, ARunningMemberFollowsAReset) {
  create_topic(1);
  send({"a", "b"});
  PushConsumerOptions options = member();
  options.orderly = true;
  Inbox inbox;
  const PushConsumer consumer = must(PushConsumer::start(options, inbox.listener()));
  ASSERT_TRUE(inbox.gets(ElementsAre("a", "b")));
  must(admin::reset_group(cluster(), {group, topic, Start::first()}));
  EXPECT_TRUE(inbox.gets(ElementsAre("a", "b", "a", "b")));
}

TEST_F(OwnBrokerPushing, TheBrokersAllocatorSharesTheQueues) {
  create_topic(4);
  Inbox inbox;
  PushConsumerOptions options = member();
  options.allocator = "circle";
  options.connection.client_id = "a";
  const PushConsumer first = must(PushConsumer::start(options, inbox.listener()));
  options.connection.client_id = "b";
  const PushConsumer second = must(PushConsumer::start(options, inbox.listener()));
  EXPECT_TRUE(becomes([&] { return queues_of(first); }, ElementsAre(0, 2)));
  EXPECT_TRUE(becomes([&] { return queues_of(second); }, ElementsAre(1, 3)));

  options.group += "2";
  options.allocator = "absent";
  const Result<PushConsumer> refused = PushConsumer::start(options, inbox.listener());
  ASSERT_FALSE(refused.ok());
  EXPECT_THAT(refused.error().message, testing::HasSubstr("absent"));
}

}  // namespace
}  // namespace keel::client
