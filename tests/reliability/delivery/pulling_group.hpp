#pragma once

#include "reliability/delivery/ledger.hpp"

namespace keel::test {

/// A consumer group with one member that behaves as Java's lite-pull consumer does: it follows
/// "offset moved", but goes on committing its old offset until it is given new messages.
class PullingGroup {
 public:
  static constexpr const char* name = "pullers";

  void add_queue() {
    queues_.push_back({{name, "t", static_cast<std::int32_t>(queues_.size())}});
    // The member knows nothing of a deletion, so its offsets outlive the topic.
    if (positions_.size() < queues_.size()) positions_.emplace_back();
  }
  void forget_topic() {
    queues_.clear();
    for (Position& position : positions_) position.is_current = false;
  }
  void expect(std::int32_t id, const ModelMessage& message) {
    queues_.at(id).ledger.messages.push_back(message);
  }

  void restart_member(TestBroker& broker, Dice& dice) {
    filter_.text = dice.pick(model_filters);
    for (std::size_t id = 0; id < positions_.size(); ++id) {
      const QueueName queue{"t", static_cast<std::int32_t>(id)};
      const QueueOffset next = broker->offsets.starting_point(name, queue).value_or(0);
      positions_[id] = {next, next};
    }
  }

  void pull(TestBroker& broker, Dice& dice) {
    Queue& queue = dice.pick(queues_);
    Ledger& ledger = queue.ledger;
    Position& position = positions_.at(ledger.queue_id);
    const Pulled pulled = must(broker.pull(
        {0, name, ledger.name(), position.to_pull, 1 + dice.below(8), 1 << 20, &filter_}));
    const QueueOffset from = std::exchange(position.to_pull, pulled.next);
    if (pulled.outcome == PullOutcome::moved) return;

    Texts wanted;
    for (QueueOffset offset = from; offset < pulled.next; ++offset) {
      ModelMessage& message = ledger.messages.at(offset);
      if (!message.fate) message.was_pulled_from_old_leader = false;
      const bool is_selected = message.is_selected_by(filter_.text);
      if (is_selected) wanted.push_back(message.id);
      queue.given[offset] = is_selected ? Fate::consumed : Fate::filtered_out;
    }
    Texts received;
    for (Received message : pulled.messages) received.push_back(message.properties["UNIQ_KEY"]);
    EXPECT_EQ(received, wanted);
    if (pulled.next > from) position = {pulled.next, pulled.next, true};
  }

  /// The broker may ignore an outdated commit. Whatever it accepts must pass no message unseen.
  void commit(TestBroker& broker, Dice& dice) {
    Queue& queue = dice.pick(queues_);
    Ledger& ledger = queue.ledger;
    const Position& position = positions_.at(ledger.queue_id);
    must(broker->offsets.commit(name, ledger.name(), position.to_commit));
    const QueueOffset stored = broker->offsets.committed(name, ledger.name()).value_or(0);
    EXPECT_TRUE(stored == position.to_commit || !position.is_current);
    for (QueueOffset offset = ledger.start; offset < std::min(stored, ledger.end()); ++offset) {
      if (ledger.messages[offset].fate) continue;
      ASSERT_TRUE(queue.given.contains(offset)) << "offset " << offset << " was skipped";
      ledger.messages[offset].fate = queue.given[offset];
    }
  }

  void reset(TestBroker& broker, Dice& dice) {
    Queue& queue = dice.pick(queues_);
    Ledger& ledger = queue.ledger;
    const QueueOffset target = ledger.start + dice.below(ledger.end() - ledger.start + 1);
    must(broker->resetting.reset({name, "t", ledger.queue_id, 0, target}));
    ledger.reset_to(target);
    queue.given.clear();
    positions_.at(ledger.queue_id).is_current = false;
  }

  /// A new leader does not know how far the member has pulled, until it pulls again.
  void lose_connection() {
    for (Position& position : positions_) position.is_current = false;
    for (Queue& queue : queues_) {
      for (const auto& [offset, fate] : queue.given) {
        ModelMessage& message = queue.ledger.messages.at(offset);
        message.was_pulled_from_old_leader |= !message.fate;
      }
    }
  }

  void compare(TestBroker& broker, Dice& dice) {
    std::int64_t expired = 0;
    for (Queue& queue : queues_) {
      queue.ledger.follow_retention(broker);
      queue.ledger.compare(broker, dice);
      expired += queue.ledger.expired;
    }
    compare_expired(broker, name, "t", expired);
  }

 private:
  struct Queue {
    Ledger ledger;
    /// What the member has been given since the last reset.
    std::map<QueueOffset, Fate> given = {};
  };

  struct Position {
    QueueOffset to_pull = 0;
    QueueOffset to_commit = 0;
    /// The broker has no reason to doubt `to_commit`.
    bool is_current = false;
  };

  std::deque<Queue> queues_;
  std::vector<Position> positions_;
  FilterExpression filter_{FilterKind::tag, "*"};
};

}  // namespace keel::test
