// Members of one consumer group pop with different filters.

#include <fmt/core.h>

#include <keel/filter.hpp>
#include <thread>

#include "with_pops.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

struct MixedFilters : WithPops {
  Popped pop_as(const char* tags, std::int32_t max_messages = 32) {
    filter.text = tags;
    request.filter = &filter;
    return pop(max_messages);
  }

  /// Pops and acknowledges, for as long as a long poll would go on at once.
  Texts drain_as(const char* tags) {
    Texts all;
    for (bool goes_on = true; goes_on;) {
      const Popped popped = pop_as(tags);
      for (std::size_t i = 0; i < popped.messages.size(); ++i) {
        all.push_back(popped.messages[i].body);
        ack(popped.lease(i));
      }
      goes_on = false;
      broker->waiting.cancel(popped.wait_point,
                             broker->waiting.wait(popped.wait_point, [&] { goes_on = true; }));
    }
    return all;
  }

  /// Each message's tag is the first letter of its body.
  void send_tagged(const Texts& bodies, const char* message_group = nullptr) {
    for (const std::string& body : bodies) {
      PropertyMap properties{{"TAGS", body.substr(0, 1)}};
      if (message_group != nullptr) properties["__SHARDINGKEY"] = message_group;
      must(broker.send(orders, body, properties));
    }
  }

  /// Lets time pass while a member goes on popping.
  void pass_with(const char* tags, TimeMs time) {
    for (; time > 0; time -= 10 * seconds) {
      broker.advance(10 * seconds);
      EXPECT_THAT(drain_as(tags), IsEmpty());
    }
  }

  std::size_t lease_rows() const { return broker->log.read()->leases.size(); }

  FilterExpression filter;
};
KEEL_ON_EACH_STORAGE(MixedFilters);

TEST_P(MixedFilters, EachMemberGetsAllOfItsOwnMessagesAndNoOthers) {
  pop_as("a");
  pop_as("b");
  std::map<char, Texts> sent;
  for (int i = 0; i < 500; ++i) {
    for (const char tag : {'a', 'b', 'c'}) {
      send_tagged({sent[tag].emplace_back(fmt::format("{}{}", tag, i))});
    }
  }
  EXPECT_EQ(drain_as("a"), sent['a']);
  broker.restart();
  EXPECT_THAT(drain_as("a"), IsEmpty());
  EXPECT_EQ(drain_as("b"), sent['b']);
  EXPECT_EQ(lease_rows(), 0);
}

TEST_P(MixedFilters, AMessageThatComesAgainGoesOnlyToAFilterThatSelectsIt) {
  send_tagged({"a1"});
  const LeaseId first = pop_as("a").lease();
  broker.advance(100);
  EXPECT_THAT(pop_as("b").messages, IsEmpty());
  const Popped again = pop_as("a || b");
  ASSERT_THAT(again.bodies(), ElementsAre("a1"));
  EXPECT_EQ(again.messages[0].numbers.reconsume_times, 1);
  EXPECT_FALSE(ack(first));
}

TEST_P(MixedFilters, TheFiltersOutlastALongOutage) {
  pop_as("b");
  broker.stop();
  broker.rig.advance(1 * hours);
  broker.start();
  broker.advance(10 * seconds);
  send_tagged({"b1", "a1"});
  EXPECT_THAT(drain_as("a"), ElementsAre("a1"));
  EXPECT_THAT(drain_as("b"), ElementsAre("b1"));
}

TEST_P(MixedFilters, WhatOnlyALapsedFilterWantsIsSkippedUnlessItHasFailedBefore) {
  send_tagged({"b-failed"});
  pop_as("b");
  send_tagged({"b-kept"});
  pass_with("a", 110 * seconds);
  EXPECT_EQ(lease_rows(), 2);
  pass_with("a", 30 * seconds);
  EXPECT_EQ(lease_rows(), 0);
  EXPECT_THAT(broker.bodies({"%DLQ%g", 0}), ElementsAre("b-failed"));
}

TEST_P(MixedFilters, ANewFilterInheritsNoRefusalFromAnOldOne) {
  pop_as("a");
  const auto member = broker.connect({"c", {}, {{"g", false, {{"orders", {.text = "b"}}}}}});
  send_tagged({"b1"});
  EXPECT_THAT(drain_as("a"), IsEmpty());
  broker->membership.close_session(member->session);
  for (int i = 0; i < 3; ++i) broker.advance(90 * seconds);
  ASSERT_EQ(broker->log.read()->pop_filters.size(), 0);
  EXPECT_THAT(drain_as("b || c"), ElementsAre("b1"));
}

TEST_P(MixedFilters, AHeartbeatAndAWaitingPopCountAsUse) {
  const Heartbeat beat{"c", {}, {{"g", false, {{"orders", {.text = "b"}}}}}};
  const auto member = broker.connect(beat);
  int wakes = 0;
  const WaitPoint point = pop_as("c").wait_point;
  broker->waiting.wait(point, [&] { ++wakes; });
  for (int beats = 0; beats < 6; ++beats) {
    pass_with("a", 30 * seconds);
    must(broker->membership.heartbeat(member->session, beat));
  }
  EXPECT_EQ(wakes, 0);
  send_tagged({"b1", "c1"});
  EXPECT_THAT(drain_as("a"), IsEmpty());
  EXPECT_THAT(drain_as("b"), ElementsAre("b1"));
  EXPECT_THAT(drain_as("c"), ElementsAre("c1"));
}

TEST_P(MixedFilters, AMessageWakesAWaiterOfEachFilter) {
  Texts woken;
  for (const char* tags : {"a", "a", "b"}) {
    broker->waiting.wait(pop_as(tags).wait_point, [&woken, tags] { woken.emplace_back(tags); });
  }
  send_tagged({"b1"});
  EXPECT_THAT(woken, ElementsAre("a", "b"));
}

TEST_P(MixedFilters, AQueueWaitsWhileItKeepsTooMany) {
  pop_as("b");
  broker.fill(4'097, to_properties({{"TAGS", "b"}}));
  send_tagged({"a1"});
  EXPECT_THAT(drain_as("a"), IsEmpty());
  EXPECT_EQ(broker->offsets.committed("g", orders), 4'096);
  EXPECT_THAT(drain_as("b"), SizeIs(4'097));
  EXPECT_THAT(drain_as("a"), ElementsAre("a1"));
}

TEST_P(MixedFilters, ASeventeenthFilterIsRefusedUntilOneLapses) {
  for (int i = 0; i < 16; ++i) pop_as(std::to_string(i).c_str());
  filter.text = "one more";
  EXPECT_TRUE(fails(broker.pop(request), Cause::limit_reached));
  for (int i = 0; i < 3; ++i) broker.advance(90 * seconds);
  EXPECT_TRUE(broker.pop(request));
}

TEST_P(MixedFilters, AFilterInUseWritesNothingMore) {
  pop_as("a");
  const Position end = broker.storage().bounds().end;
  pass_with("a", 5 * minutes);
  EXPECT_EQ(broker.storage().bounds().end, end);
}

TEST_P(MixedFilters, AMessageGroupStaysInOrderAcrossFilters) {
  request.order = Order::by_message_group;
  pop_as("b");
  send_tagged({"a1", "b2", "a3"}, "order 1");
  send_tagged({"a4"}, "order 2");
  EXPECT_THAT(drain_as("a"), ElementsAre("a1", "a4"));
  EXPECT_THAT(drain_as("b"), ElementsAre("b2"));
  EXPECT_THAT(drain_as("a"), ElementsAre("a3"));
  EXPECT_EQ(lease_rows(), 0);
}

TEST_P(MixedFilters, AConsumerWithNoTopicYetLeavesItsGroupToItsFirstPop) {
  must(broker->catalog.put_topic("steps", {.attributes = {{message_type_attribute, "FIFO"}}}));
  broker.connect({"c", {}, {{.group = "g", .style = ConsumerStyle::pop}}});
  EXPECT_TRUE(must(broker->popping.provide_group("g", "steps", std::nullopt)).ordered);
  EXPECT_TRUE(must(broker->popping.provide_group("g", "orders", false)).ordered);
}

TEST_P(MixedFilters, TheRowsGoWithTheirGroup) {
  pop_as("a");
  must(broker->deleting.delete_group("g"));
  broker.advance(10 * seconds);
  EXPECT_EQ(broker->log.read()->pop_filters.size(), 0);
}

/// Its cost is not bounded, so it runs only on its plugin's threads.
struct BodyPrefixFilter {
  static Result<BodyPrefixFilter> compile(Host /*host*/, std::string_view expression) {
    return BodyPrefixFilter{std::string{expression}};
  }
  bool matches(const Candidate& message) const {
    return message.body().value_or("").starts_with(prefix);
  }

  std::string prefix;
};

TEST(MixedPluginFilters, MembersThatPopAtOnceShareEveryMessageOut) {
  TestBroker broker{
      {.plugins = {filter_plugin<BodyPrefixFilter>({"prefix", "1", "A test filter."})}}};
  constexpr std::size_t each = 300;
  const auto pop_until = [&](const std::string& prefix, std::size_t count, Texts& bodies) {
    const FilterExpression filter{FilterKind::sql92, "prefix: " + prefix};
    const PopRequest request{
        .group = "g", .queue = {"orders", any_queue}, .filter = &filter, .may_defer = count > 0};
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
    do {
      std::vector<Received> taken;
      const PopResult result =
          must(broker->popping.pop(request, [&](const Message& one) { taken.emplace_back(one); }));
      for (const Received& one : taken) {
        bodies.push_back(one.body);
        const LeaseId lease{one.numbers.queue_id, one.numbers.offset, result.taken_at};
        must(broker->leases.ack("g", "orders", {&lease, 1}));
      }
      std::this_thread::yield();
    } while (bodies.size() < count && std::chrono::steady_clock::now() < deadline);
  };
  std::map<std::string, Texts> sent;
  std::map<std::string, Texts> got{{"a", {}}, {"b", {}}, {"c", {}}};
  for (auto& [prefix, bodies] : got) pop_until(prefix, 0, bodies);
  for (std::size_t i = 0; i < each; ++i) {
    for (const auto& [prefix, bodies] : got) {
      must(broker.send({"orders", static_cast<std::int32_t>(i % 2)},
                       sent[prefix].emplace_back(prefix + std::to_string(i))));
    }
  }
  {
    std::vector<std::jthread> members;
    members.reserve(got.size());
    for (auto& [prefix, bodies] : got)
      members.emplace_back(pop_until, prefix, each, std::ref(bodies));
  }
  for (const auto& [prefix, bodies] : got) {
    EXPECT_THAT(bodies, testing::UnorderedElementsAreArray(sent[prefix]));
  }
  EXPECT_EQ(broker->log.read()->leases.size(), 0);
}

}  // namespace
}  // namespace keel::test
