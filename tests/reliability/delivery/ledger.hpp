// What the model knows of each message, for one consumer group and one queue.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include "core/broker/test_broker.hpp"
#include "reliability/seeds.hpp"

namespace keel::test {

inline constexpr std::array<const char*, 3> model_filters{"a", "b", "*"};

struct ModelMessage {
  std::string id;
  std::string tag;
  /// How the group has finished with it. Nothing while it is pending.
  std::optional<Fate> fate = {};
  /// Its latest lease, and when that ends on the log clock.
  std::optional<LeaseId> lease = {};
  TimeMs hidden_until = 0;
  /// No filter wanted it any more. It is accounted for among the dead letters.
  bool is_given_up = false;
  /// It was pulled from a broker that has since stopped, and so has forgotten that.
  bool was_pulled_from_old_leader = false;

  bool is_selected_by(std::string_view filter) const { return filter == "*" || filter == tag; }
};

struct Ledger {
  std::string group;
  std::string topic;
  std::int32_t queue_id = 0;
  std::vector<ModelMessage> messages = {};
  QueueOffset start = 0;
  /// The messages that retention removed while they were pending.
  std::int64_t expired = 0;
  /// The broker's record of this queue has been full, so it may have forgotten some fates.
  bool may_be_forgotten = false;

  QueueName name() const { return {topic, queue_id}; }
  QueueOffset end() const { return std::ssize(messages); }
  auto held() { return std::span{messages}.subspan(start); }

  /// Retention has some freedom, so the model follows its choice.
  void follow_retention(TestBroker& broker) {
    const QueueBounds bounds = broker->offsets.bounds(name());
    ASSERT_EQ(bounds.end, end());
    for (; start < bounds.start; ++start) expired += messages[start].fate ? 0 : 1;
  }

  void reset_to(QueueOffset target) {
    for (QueueOffset offset = start; offset < end(); ++offset) {
      ModelMessage& message = messages[offset];
      message.fate =
          offset < target ? std::optional{message.fate.value_or(Fate::skipped)} : std::nullopt;
      message.hidden_until = 0;
      message.is_given_up &= offset < target;
    }
  }

  /// Checks the lag, and what `explain` says of the newest messages and of a few others.
  void compare(TestBroker& broker, Dice& dice) {
    SCOPED_TRACE(fmt::format("group {} on queue {} of {}", group, queue_id, topic));
    const auto is_pending = [](const ModelMessage& message) { return !message.fate; };
    EXPECT_EQ(broker->progress.measure(group, name()).lag,
              std::ranges::count_if(held(), is_pending));

    if (const auto state = broker->log.read();
        const auto reader = state->find_reader(group, name())) {
      may_be_forgotten |=
          state->histories.get(*reader).ranges.size() == broker::OffsetHistory::max_ranges;
    }
    for (int i = 0; i < 4 && i < end() - start; ++i) {
      compare_fate(broker, end() - 1 - i);
      compare_fate(broker, start + dice.below(end() - start));
    }
  }

 private:
  /// The model's messages, and the broker's record of how the group passed them.
  std::string describe(TestBroker& broker) const {
    std::string text;
    for (const ModelMessage& message : messages) text += message.tag;
    const auto state = broker->log.read();
    const auto reader = state->find_reader(group, name()).value_or(broker::GroupQueue{});
    for (const auto& [first, passage] : state->histories.get(reader).ranges) {
      text += fmt::format(", from {}: reason {}", first, static_cast<int>(passage.reason));
      for (const auto& filter : state->past_filters.get({topic_reader(reader), passage.filters})) {
        text += " " + filter.text;
      }
    }
    return text;
  }

  void compare_fate(TestBroker& broker, QueueOffset offset) const {
    using enum Fate;
    const Fate told = must(broker->explaining.by_offset(group, name(), offset)).fate;
    const bool is_unknown = may_be_forgotten || messages[offset].was_pulled_from_old_leader;
    if (!messages[offset].fate) {
      EXPECT_THAT(told, testing::AnyOf(waiting, in_flight, retrying, filtered_out)) << offset;
    } else if (!messages[offset].is_given_up && (told != passed || !is_unknown)) {
      EXPECT_EQ(told, messages[offset].fate) << "offset " << offset << " of " << describe(broker);
    }
  }
};

/// Checks the broker's count of the messages that expired unread, over some queues of one topic.
inline void compare_expired(TestBroker& broker, const std::string& group, const std::string& topic,
                            std::int64_t expected) {
  std::int64_t counted = 0;
  for (const RetentionReport& report : broker->retention.report(group)) {
    if (report.topic == topic) counted += report.expired_unread;
  }
  EXPECT_EQ(counted, expected) << group << " on " << topic;
}

}  // namespace keel::test
