#pragma once

#include <keel/names.hpp>
#include <set>

#include "broker/log/leases.hpp"
#include "broker/pop/retry_queues.hpp"
#include "reliability/delivery/ledger.hpp"

namespace keel::test {

/// A consumer group whose members pop with different filters, and give some messages up.
class PoppingGroup {
 public:
  static constexpr const char* name = "poppers";

  void add_queue() { queues_.push_back({name, "t", static_cast<std::int32_t>(queues_.size())}); }
  void forget_topic() {
    queues_.clear();
    last_used_.clear();
  }
  void expect(std::int32_t id, const ModelMessage& message) {
    queues_.at(id).messages.push_back(message);
  }

  void pop(TestBroker& broker, Dice& dice) {
    // Members that take everything are rare, so that messages are kept for other filters.
    const FilterExpression filter{FilterKind::tag,
                                  model_filters.at(dice.below(dice.one_in(5) ? 3 : 2))};
    const PopRequest request{
        name, {"t", any_queue}, 1 + dice.below(4), 1 + dice.below(minutes), &filter};
    const TimeMs now = broker.log_time();
    last_used_[filter.text] = now;
    const std::vector<LeaseId> leases = must(broker.pop(request));
    for (const LeaseId& lease : leases) {
      ModelMessage& message = message_of(lease);
      EXPECT_FALSE(message.fate) << message.id << " was finished";
      EXPECT_LE(message.hidden_until, now) << message.id;
      EXPECT_TRUE(message.is_selected_by(filter.text)) << message.id;
      message.lease = lease;
      message.hidden_until = now + request.invisible_ms;
      handed_out_.push_back(lease);
    }
    for (Ledger* ledger : ledgers()) note_dropped(broker, *ledger);
    read_dead_letters(broker);
    if (!leases.empty()) return;
    for (Ledger* ledger : ledgers()) {
      for (const ModelMessage& message : ledger->held()) {
        const bool is_ready = !message.fate && message.hidden_until <= now;
        EXPECT_FALSE(is_ready && message.is_selected_by(filter.text))
            << message.id << " is stranded";
      }
    }
  }

  /// The lease may be from before a reset or a deletion.
  void acknowledge(TestBroker& broker, Dice& dice) {
    if (handed_out_.empty()) return;
    const LeaseId lease = handed_out_.rbegin()[dice.below(std::min(std::ssize(handed_out_), 8L))];
    ModelMessage* message = holder_of(lease);
    if (message != nullptr && dice.one_in(5)) {
      must(broker->leases.dead_letter(name, "t", lease));
      dead_letters_.messages.push_back({message->id, message->tag});
    } else if (const LeaseState state = must(broker->leases.ack(name, "t", {&lease, 1})).at(0);
               !has_expired(lease)) {
      EXPECT_EQ(state == LeaseState::current, message != nullptr);
    }
    if (message != nullptr) message->fate = Fate::consumed;
  }

  void redrive(TestBroker& broker, Dice& dice) {
    if (dead_letters_.start == dead_letters_.end()) return;
    const QueueOffset first = dead_letters_.start + dice.below(std::ssize(dead_letters_.held()));
    const QueueOffset end = dice.one_in(3) ? dead_letters_.end() : first + 1;
    std::int64_t expected = 0;
    for (ModelMessage& letter : std::span{dead_letters_.messages}.subspan(first, end - first)) {
      if (std::exchange(letter.fate, Fate::consumed)) continue;
      retries_.messages.push_back({letter.id, letter.tag});
      ++expected;
    }
    std::int64_t redriven = 0;
    for (QueueOffset from = first; from < end;) {
      const RedriveResult result = must(broker->redriving.redrive(
          {name, 0, from, end}, [](std::string_view) { return Status{}; }));
      redriven += result.redriven;
      from = result.next;
    }
    EXPECT_EQ(redriven, expected);
  }

  void reset(TestBroker& broker, Dice& dice) {
    Ledger& ledger = dice.pick(queues_);
    const QueueOffset target = ledger.start + dice.below(ledger.end() - ledger.start + 1);
    must(broker->resetting.reset({name, "t", ledger.queue_id, 0, target}));
    const auto is_pending = [](const ModelMessage& message) { return !message.fate; };
    ledger.may_be_forgotten |= std::ranges::count_if(ledger.held(), is_pending) > 16;
    ledger.reset_to(target);
    for (ModelMessage& message : ledger.messages) message.lease.reset();
  }

  void compare(TestBroker& broker, Dice& dice) {
    std::int64_t expired = 0;
    for (Ledger* ledger : ledgers()) {
      ledger->follow_retention(broker);
      ledger->compare(broker, dice);
      if (ledger != &retries_) expired += ledger->expired;
      EXPECT_EQ(broker->progress.measure(name, ledger->name()).in_flight,
                std::ranges::count_if(ledger->held(), [&](const ModelMessage& message) {
                  return !message.fate && message.hidden_until > broker.log_time();
                }));
    }
    dead_letters_.follow_retention(broker);
    compare_expired(broker, name, "t", expired);
    compare_expired(broker, name, retries_.topic, retries_.expired);
    compare_expired(broker, name, dead_letters_.topic, dead_letters_.expired);
  }

 private:
  std::vector<Ledger*> ledgers() {
    std::vector<Ledger*> all{&retries_};
    for (Ledger& ledger : queues_) all.push_back(&ledger);
    return all;
  }

  Ledger* ledger_of(const LeaseId& lease) {
    if (lease.queue_id == broker::retry_queue_base) return &retries_;
    return lease.queue_id < std::ssize(queues_) ? &queues_[lease.queue_id] : nullptr;
  }
  ModelMessage& message_of(const LeaseId& lease) {
    return ledger_of(lease)->messages.at(lease.offset);
  }
  bool has_expired(const LeaseId& lease) {
    return ledger_of(lease) != nullptr && lease.offset < ledger_of(lease)->start;
  }

  /// Null unless the lease is its message's current one.
  ModelMessage* holder_of(const LeaseId& lease) {
    const Ledger* ledger = ledger_of(lease);
    if (ledger == nullptr || has_expired(lease) || lease.offset >= ledger->end()) return nullptr;
    ModelMessage& message = message_of(lease);
    const bool is_current =
        !message.fate && message.lease && message.lease->taken_at == lease.taken_at;
    return is_current ? &message : nullptr;
  }

  /// A pop may finish a message without delivering it, but only one that no recent filter selects.
  void note_dropped(TestBroker& broker, Ledger& ledger) {
    const auto state = broker->log.read();
    const auto reader = state->find_reader(name, ledger.name());
    for (QueueOffset at = ledger.start; reader && at < state->offsets.get(*reader); ++at) {
      ModelMessage& message = ledger.messages.at(at);
      if (message.fate || broker::find_lease(*state, {*reader, at}) != nullptr) continue;
      for (const auto& [filter, time] : last_used_) {
        EXPECT_FALSE(broker.log_time() - time <= 2 * minutes && message.is_selected_by(filter))
            << message.id << " was dropped";
      }
      // One that a member has failed goes to the dead letters.
      message.fate = Fate::filtered_out;
      message.is_given_up = message.lease || &ledger == &retries_;
      if (message.is_given_up) given_up_.insert(message.id);
    }
  }

  /// A pop visits its queues in an order of its own, so the model learns that of its dead letters.
  void read_dead_letters(TestBroker& broker) {
    const FilterExpression all;
    while (!given_up_.empty()) {
      Received letter =
          must(broker.pull({0, tools_group, dead_letters_.name(), dead_letters_.end(), 1, 1, &all}))
              .messages.at(0);
      ASSERT_TRUE(given_up_.extract(letter.properties["UNIQ_KEY"]));
      dead_letters_.messages.push_back({letter.properties["UNIQ_KEY"], letter.properties["TAGS"]});
    }
  }

  std::deque<Ledger> queues_;
  Ledger retries_{name, "%RETRY%poppers"};
  /// One that has been redriven counts as consumed.
  Ledger dead_letters_{name, "%DLQ%poppers"};
  std::vector<LeaseId> handed_out_;
  /// By filter, on the log clock.
  std::map<std::string, TimeMs> last_used_;
  std::multiset<std::string> given_up_;
};

}  // namespace keel::test
