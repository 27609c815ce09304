// What the console shows of a broker: lists of messages, the last hour, and what a reset would do.

#include <random>

#include "core/broker/test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Listings : OnEachStorage {
  /// Follows a list to its end, and gives the bodies.
  static Texts read_steps(ListingStep& step, const auto& list) {
    Texts bodies;
    for (step.mark.reset();;) {
      const ListingPart part = must(list());
      EXPECT_LE(std::ssize(part.messages), step.count);
      for (const ListedMessage& one : part.messages) bodies.emplace_back(one.message.view().body);
      if (!part.has_more) return bodies;
      step.mark = part.next;
    }
  }

  Texts by_key(KeyListing listing) {
    const auto may_read = [](std::string_view topic) { return topic != "salaries"; };
    return read_steps(listing.step, [&] { return broker->key_lister.list(listing, may_read); });
  }

  Texts of_topic(TopicListing listing) {
    return read_steps(listing.step, [&] { return broker->topic_lister.list(listing); });
  }

  ChosenDeadLetter bury(const char* body) {
    const Receipt sent = must(broker.send(orders, body));
    must(broker.retry({.group = "g", .position = sent.position, .delay_level = -1}));
    const Message dead = broker.read_all({"%DLQ%g", 0}).back().numbers;
    return {dead.offset, dead.position};
  }

  std::int64_t discard(std::vector<ChosenDeadLetter> chosen) {
    return must(broker->redriving.discard({"g", 0, 0, 1'000, false, std::move(chosen)})).discarded;
  }
};
KEEL_ON_EACH_STORAGE(Listings);

TEST_P(Listings, StepsOfAnySizeGiveEachMessageOnceThoughAllShareAMillisecond) {
  std::mt19937 random{7};
  Texts all;
  Texts keyed;
  for (int i = 0; i < 400; ++i) {
    if (i == 200) broker.restart();
    const bool has_key = random() % 3 != 0;
    const PropertyMap labels{{"KEYS", has_key ? "other common" : "other"},
                             {"TAGS", has_key ? "paid" : "open"}};
    all.push_back(std::to_string(i));
    if (has_key) keyed.push_back(all.back());
    must(broker.send({"orders", static_cast<std::int32_t>(random() % 2)}, all.back(), labels));
  }
  for (const bool newest_first : {false, true}) {
    for (const std::int32_t count : {1, 7, 64, 1'000}) {
      const ListingStep step{.newest_first = newest_first, .count = count};
      EXPECT_EQ(by_key({.key = "common", .step = step}), keyed);
      EXPECT_EQ(of_topic({.topic = "orders", .step = step}), all);
      EXPECT_EQ(of_topic({.topic = "orders", .filter = {.text = "paid"}, .step = step}), keyed);
    }
    std::ranges::reverse(all);
    std::ranges::reverse(keyed);
  }
}

TEST_P(Listings, AKeyFindsWhatWaitsInEveryTopicThatMayBeRead) {
  broker.setup.topics["salaries"] = "";
  broker.restart();
  must(broker.send({"salaries", 0}, "hidden", {{"KEYS", "k"}}));
  must(broker.send({"salaries", 0}, "hidden", {{"KEYS", "k"}, {"TIMER_DELAY_SEC", "9"}}));
  must(broker.send(orders, "later", {{"KEYS", "k"}, {"TIMER_DELAY_SEC", "60"}}));
  must(broker.send(orders, "now", {{"KEYS", "k"}}));
  const auto first = [&] {
    return must(broker->key_lister.list({"orders", "k"}, [](std::string_view) { return true; }))
        .messages.at(0);
  };
  EXPECT_THAT(by_key({.key = "k"}), ElementsAre("later", "now"));
  EXPECT_EQ(first().pending, PendingKind::timer);
  EXPECT_EQ(first().due_at, broker.now() + minutes);

  broker.advance(2 * minutes);
  EXPECT_THAT(by_key({.key = "k"}), ElementsAre("now", "later"));
  EXPECT_EQ(first().pending, std::nullopt);
}

TEST_P(Listings, ATimeIsIncludedInBothDirections) {
  for (const char* body : {"a", "b", "c"}) {
    broker.advance(seconds);
    must(broker.send(orders, body));
  }
  const TimeMs middle = broker.now() - seconds;
  EXPECT_THAT(of_topic({.topic = "orders", .time = middle}), ElementsAre("b", "c"));
  EXPECT_THAT(of_topic({.topic = "orders", .time = middle, .step = {.newest_first = true}}),
              ElementsAre("b", "a"));
}

TEST_P(Listings, ADiscardedDeadLetterIsNeitherListedNorRedrivenAfterARestart) {
  bury("0");
  const ChosenDeadLetter middle = bury("1");
  bury("2");
  EXPECT_EQ(discard({{middle.offset, middle.position + 1}}), 0);
  EXPECT_EQ(discard({middle}), 1);
  broker.restart();
  EXPECT_EQ(discard({middle}), 0);
  TopicListing dead{.topic = "%DLQ%g", .only_dead_letters = true};
  EXPECT_THAT(of_topic(dead), ElementsAre("0", "2"));
  dead.step.newest_first = true;
  EXPECT_THAT(of_topic(dead), ElementsAre("2", "0"));

  must(broker->redriving.redrive({"g", 0, 0, 1'000}, [](std::string_view) { return Status{}; }));
  EXPECT_THAT(broker.bodies({"%RETRY%g", 0}), ElementsAre("0", "2"));
  EXPECT_THAT(of_topic(dead), IsEmpty());
}

TEST(LastHour, EachMinuteKeepsItsTrafficAndLagAndAnIdleHourForgetsThem) {
  TestBroker broker{{.storage = "memory"}};
  broker.advance(minutes - (broker.now() % minutes));
  must(broker->offsets.commit("g", orders, 0));
  for (const std::size_t count : {3, 0, 5}) {
    if (count > 0) broker.fill(count);
    broker.advance(minutes);
  }
  must(broker->offsets.commit("g", orders, 6));
  const auto latest = [&](const std::string& topic, const std::string& group) {
    std::vector<std::pair<std::uint64_t, std::int64_t>> figures;
    for (const Minute& minute : must(broker->history.last_hour(topic, group)))
      figures.emplace_back(minute.sent, minute.lag);
    return std::vector(figures.end() - 4, figures.end());
  };
  using testing::Pair;
  EXPECT_THAT(latest("", ""), ElementsAre(Pair(3, 3), Pair(0, 3), Pair(5, 8), Pair(0, 2)));
  EXPECT_EQ(latest("orders", ""), latest("", ""));
  EXPECT_THAT(latest("", "g"), ElementsAre(Pair(0, 3), Pair(0, 3), Pair(0, 8), Pair(0, 2)));

  for (int minute = 0; minute < 70; ++minute) broker.advance(minutes);
  for (const Minute& minute : must(broker->history.last_hour("orders", "")))
    EXPECT_THAT(std::pair(minute.sent, minute.lag), Pair(0, 2));
}

TEST(LastHour, ABusyTopicTakesNoMoreMemoryAfterItsFirstHour) {
  TestBroker broker{{.storage = "memory"}};
  const auto samples_after = [&](int busy_minutes) {
    for (int minute = 0; minute < busy_minutes; ++minute) {
      broker.fill(1);
      broker.advance(minutes);
    }
    return broker->history.size();
  };
  const std::size_t full = samples_after(65);
  EXPECT_EQ(samples_after(65), full);
}

TEST(ResetPreviews, CountWhatIsUnfinishedAndMoveNothing) {
  TestBroker broker{{.storage = "memory"}};
  broker.fill(4);
  broker.advance(seconds);
  const TimeMs middle = broker.now();
  broker.fill(6);
  must(broker->offsets.commit("g", orders, 1));
  const auto preview = [&](TimeMs time) {
    const QueueMove move = must(broker->reset_previews.preview("g", "orders", time)).queues.at(0);
    return std::array{move.to, move.skipped, move.repeated};
  };
  EXPECT_THAT(preview(middle), ElementsAre(4, 3, 0));
  EXPECT_THAT(preview(0), ElementsAre(0, 0, 1));
  EXPECT_THAT(preview(broker.now() + 1), ElementsAre(10, 9, 0));
  EXPECT_EQ(broker->offsets.committed("g", orders), 1);
}

}  // namespace
}  // namespace keel::test
