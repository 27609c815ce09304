// Seeded sequences of what changes a consumer group's place: re-creation, resizing, resets,
// redrives, changing filters, expiry, steps of the clock and failovers. After each step, every
// message must be delivered, pending or accounted for by name, and every count must be the model's.

#include "reliability/delivery/popping_group.hpp"
#include "reliability/delivery/pulling_group.hpp"
#include "reliability/delivery/replicas.hpp"

namespace keel::test {
namespace {

class DeliveryTrial {
 public:
  DeliveryTrial(unsigned seed, const std::string& storage)
      : dice_(seed),
        replicas_(
            {.storage = storage,
             .storage_settings = "retention_size = '256KiB'\n" +
                                 std::string{storage == "memory" ? "" : "flush = 'async'"},
             .topics = {},
             .groups = {{PullingGroup::name, ""}, {PoppingGroup::name, "max_retries = 99999"}}}) {
    grow_topic();
    pullers_.pull(broker(), dice_);
    poppers_.pop(broker(), dice_);
  }

  void run() {
    const std::vector<std::pair<int, std::function<void()>>> weighted{
        {60, [this] { send(); }},
        {30, [this] { pullers_.pull(broker(), dice_); }},
        {20, [this] { pullers_.commit(broker(), dice_); }},
        {4, [this] { pullers_.reset(broker(), dice_); }},
        {3, [this] { pullers_.restart_member(broker(), dice_); }},
        {30, [this] { poppers_.pop(broker(), dice_); }},
        {40, [this] { poppers_.acknowledge(broker(), dice_); }},
        {3, [this] { poppers_.reset(broker(), dice_); }},
        {4, [this] { poppers_.redrive(broker(), dice_); }},
        {12,
         [this] { replicas_.advance(dice_.below(dice_.one_in(5) ? 5 * minutes : 20 * seconds)); }},
        {2, [this] { broker().step_wall_clock(dice_.below(730 * days) - (365 * days)); }},
        {2, [this] { grow_topic(); }},
        {1, [this] { make_topic_again(); }},
        {3, [this] { change_leader(); }}};
    std::vector<std::size_t> actions;
    for (std::size_t i = 0; i < weighted.size(); ++i)
      actions.insert(actions.end(), weighted[i].first, i);

    for (int step = 0; step < 800 && !testing::Test::HasFailure(); ++step) {
      const std::size_t action = dice_.pick(actions);
      SCOPED_TRACE(fmt::format("step {}, action {}", step, action));
      weighted[action].second();
      replicas_.copy();
      pullers_.compare(broker(), dice_);
      poppers_.compare(broker(), dice_);
    }
  }

 private:
  TestBroker& broker() { return replicas_.leader(); }

  void send() {
    const ModelMessage message{std::to_string(++sent_), dice_.one_in(2) ? "a" : "b"};
    const std::int32_t id = dice_.below(queues_);
    must(broker().send({"t", id}, std::string(dice_.below(12'000), '.'),
                       {{"UNIQ_KEY", message.id}, {"TAGS", message.tag}}));
    pullers_.expect(id, message);
    poppers_.expect(id, message);
  }

  void grow_topic() {
    if (queues_ == 3) return;
    ++queues_;
    must(broker()->catalog.put_topic("t", {queues_, queues_}));
    pullers_.add_queue();
    poppers_.add_queue();
    broker().connect({"member", {}, {{PullingGroup::name, false, {{"t"}}}}});
    broker()->membership.close_session(
        broker()
            .connect({"member", {}, {{PoppingGroup::name, false, {{"t", {.text = "a"}}}}}})
            ->session);
  }

  void make_topic_again() {
    must(broker()->deleting.delete_topic("t"));
    pullers_.forget_topic();
    poppers_.forget_topic();
    queues_ = 0;
    grow_topic();
  }

  void change_leader() {
    dice_.one_in(3) ? replicas_.restart_leader() : replicas_.fail_over();
    pullers_.lose_connection();
  }

  Dice dice_;
  Replicas replicas_;
  PullingGroup pullers_;
  PoppingGroup poppers_;
  std::int32_t queues_ = 0;
  int sent_ = 0;
};

void run_delivery_trials(const std::string& storage) {
  for (unsigned seed = 0; seed < seed_count(4) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EXPECT_NO_THROW(DeliveryTrial(seed, storage).run());
  }
}

TEST(DeliveryModel, ReplicasOnTheCommitLogAgreeWithIt) { run_delivery_trials("commitlog"); }
TEST(DeliveryModel, ReplicasInMemoryAgreeWithIt) { run_delivery_trials("memory"); }

}  // namespace
}  // namespace keel::test
