// Recalls, decisions, locks and changes to topics, on a disk that loses power again and again.

#include <fmt/core.h>

#include <set>

#include "core/broker/test_broker.hpp"
#include "reliability/simulated_disk.hpp"
#include "services/services.hpp"

namespace keel::test {
namespace {

/// Makes changes through the services until the power is cut, and then checks each answered one.
class ChangeTrial {
 public:
  ChangeTrial(unsigned seed, std::string_view flush_setting)
      : dice_(seed),
        broker_({.storage_settings =
                     fmt::format("{}\nflush_interval = '1h'\nreserve = '4KiB'", flush_setting),
                 .store = disk_.path() / "store"}) {}
  ~ChangeTrial() { broker_.stop(); }

  /// The kinds of change of which one was undone.
  std::set<std::string> run() {
    for (int cut = 0; cut < 6; ++cut) {
      node_ = services::make_services(broker_.engine().components(), users_, broker_.routes(),
                                      broker_.rig.host(std::span<const keel_setting>{}));
      prepare_messages();
      disk_.die_after(dice_.below(60));
      for (int left = 1 + dice_.below(most_changes); left > 0 && !disk_.is_dead(); --left) change();
      disk_.die_after(0);
      broker_.stop();
      disk_.cut_power(dice_);
      broker_.start();
      check();
    }
    return undone_;
  }

 private:
  static constexpr int most_changes = 12;

  struct Parked {
    std::string body;
    Receipt receipt;
    TransactionId id() const { return {"p", receipt.offset, receipt.position}; }
  };

  /// These are synced ahead, so that only the changes themselves can be lost.
  void prepare_messages() {
    const auto park = [this](const PropertyMap& properties) {
      const std::string body = new_name();
      return Parked{body, must(broker_.send(orders, body, properties))};
    };
    for (int i = 0; i < most_changes; ++i) {
      timers_.push_back(park({{"TIMER_DELAY_SEC", "10"}}));
      halves_.push_back(park({{"TRAN_MSG", "true"}, {"PGROUP", "p"}}));
    }
    broker_.settle();
  }

  std::string new_name() { return fmt::format("name-{}", ++names_); }

  void change() {
    constexpr std::array kinds{&ChangeTrial::recall, &ChangeTrial::decide, &ChangeTrial::lock,
                               &ChangeTrial::change_topic};
    (this->*kinds.at(dice_.below(4)))();
  }

  void recall() {
    const Parked timer = timers_.back();
    timers_.pop_back();
    if (answer_of<Result<std::string>>([&](const auto& done) {
          node_->deferring.recall({}, "orders", timer.receipt.recall_handle, done);
        })) {
      recalled_.push_back(timer.body);
    }
  }

  void decide() {
    const Parked half = halves_.back();
    halves_.pop_back();
    const Decision decision = dice_.one_in(2) ? Decision::commit : Decision::roll_back;
    if (answer_of<Status>(
            [&](const auto& done) { node_->deferring.decide({}, half.id(), decision, done); })) {
      decided_.emplace_back(half, decision);
    }
  }

  void lock() {
    const std::string group = new_name();
    const auto held = answer_of<Result<std::vector<bool>>>(
        [&](const auto& done) { node_->locking.lock({}, group, "holder", {&orders, 1}, done); });
    if (held && held->at(0)) locked_.push_back(group);
  }

  /// With no queues, it deletes the topic.
  void change_topic() {
    const std::string topic = fmt::format("topic-{}", dice_.below(3));
    const std::int32_t queues = dice_.below(4);
    topics_.erase(topic);  // A change that fails may take effect or not.
    const auto changed = answer_of<Status>([&](const auto& done) {
      queues == 0 ? node_->deleting.delete_topic({}, topic, done)
                  : node_->catalog.put_topic({}, topic, {queues, queues}, done);
    });
    if (changed) topics_[topic] = queues;
  }

  void check() {
    const auto expect = [this](bool holds, const char* kind) {
      if (!holds) undone_.insert(kind);
    };
    for (const std::string& group : std::exchange(locked_, {})) {
      expect(!must(broker_->locking.lock(group, "rival", {&orders, 1})).at(0), "lock");
    }
    for (const auto& [topic, queues] : topics_) {
      expect(broker_->catalog.find_topic(topic).value_or(TopicConfig{0, 0}).read_queues == queues,
             "topic");
    }
    broker_.advance(10 * seconds);
    broker_.settle();
    timers_.clear();
    const Texts delivered = read_orders();
    for (const std::string& body : recalled_)
      expect(std::ranges::count(delivered, body) == 0, "recall");
    for (const auto& [half, decision] : decided_) {
      expect(std::ranges::count(delivered, half.body) == (decision == Decision::commit ? 1 : 0) &&
                 fails(broker_->transacting.decide(half.id(), Decision::commit), Cause::too_late),
             "decision");
    }
  }

  Texts read_orders() {
    Texts bodies;
    const QueueOffset end = broker_->offsets.bounds(orders).end;
    for (QueueOffset offset = 0; offset < end;) {
      const Pulled pulled = must(broker_.pull(orders, offset));
      for (const Received& message : pulled.messages) bodies.push_back(message.body);
      offset = pulled.next;
    }
    return bodies;
  }

  Dice dice_;
  SimulatedDisk disk_;
  TestBroker broker_;
  access::Users users_{std::nullopt};
  std::shared_ptr<const BrokerServices> node_;
  int names_ = 0;
  std::vector<Parked> timers_;
  std::vector<Parked> halves_;

  // What has been acknowledged.
  Texts recalled_;
  std::vector<std::pair<Parked, Decision>> decided_;
  Texts locked_;
  std::map<std::string, std::int32_t> topics_;

  std::set<std::string> undone_;
};

TEST(PowerCuts, UnderSyncFlushNoAcknowledgedChangeIsUndone) {
  for (unsigned seed = 0; seed < seed_count(12); ++seed) {
    EXPECT_THAT(ChangeTrial(seed, "flush = 'sync'").run(), testing::IsEmpty()) << "seed " << seed;
  }
}

// Async flush answers before the sync, so it shows that each of the checks can fail.
TEST(PowerCuts, UnderAsyncFlushEachKindOfChangeCanBeUndone) {
  std::set<std::string> undone;
  for (unsigned seed = 0; seed < 20 && undone.size() < 4; ++seed) {
    undone.merge(ChangeTrial(seed, "flush = 'async'").run());
  }
  EXPECT_THAT(undone, testing::ElementsAre("decision", "lock", "recall", "topic"));
}

}  // namespace
}  // namespace keel::test
