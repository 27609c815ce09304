// Seeded sequences of all that clients and operators do, compared with a simple model.

#include <fmt/core.h>

#include <keel/services/deleting.hpp>
#include <keel/services/offsets.hpp>
#include <keel/services/popping.hpp>
#include <keel/services/resetting.hpp>
#include <optional>

#include "core/broker/with_archive.hpp"
#include "reliability/seeds.hpp"

namespace keel::test {
namespace {

class ModelTrial {
 public:
  /// With an archive, topics also get retentions of their own.
  ModelTrial(unsigned seed, const std::string& storage, std::shared_ptr<TestArchive> archive)
      : dice_(seed),
        archive_(std::move(archive)),
        log_bytes_(archive_ ? 160 << 10 : 256 << 10),
        broker_({.storage = storage,
                 .storage_settings = fmt::format("retention_size = '{}KiB'", log_bytes_ >> 10),
                 .broker = "transaction_timeout = '300d'",
                 .topics = {{"a", "queues = 2"}, {"b", "queues = 1"}, {"orders", ""}},
                 .groups = {{"readers", ""}, {"poppers", "start = 'first'\nmax_retries = 99999"}},
                 .archive = archive_}) {}

  void run() {
    using Action = void (ModelTrial::*)(Queue&);
    std::vector<std::pair<int, Action>> weighted{
        {20, &ModelTrial::send},        {6, &ModelTrial::send_delayed}, {2, &ModelTrial::recall},
        {4, &ModelTrial::prepare},      {4, &ModelTrial::decide},       {8, &ModelTrial::pull},
        {4, &ModelTrial::commit},       {12, &ModelTrial::pop},         {12, &ModelTrial::ack},
        {3, &ModelTrial::hide},         {2, &ModelTrial::reset},        {10, &ModelTrial::wait},
        {1, &ModelTrial::delete_topic}, {2, &ModelTrial::restart},      {1, &ModelTrial::purge}};
    if (archive_) {
      weighted.insert(weighted.end(), {{4, &ModelTrial::change_retention},
                                       {2, &ModelTrial::toggle_outage},
                                       {8, &ModelTrial::crowd_log},
                                       {5, &ModelTrial::look_up}});
    }
    std::vector<Action> actions;
    for (const auto& [weight, action] : weighted) actions.insert(actions.end(), weight, action);

    for (int step = 0; step < 1'000 && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(fmt::format("step {}", step));
      (this->*dice_.pick(actions))(dice_.pick(queues_));
      for (Queue& queue : queues_) compare(queue);
    }
    if (archive_ && !testing::Test::HasFailure()) expect_archive_to_empty();
  }

 private:
  struct Stored {
    std::string body;
    TimeMs time;
    /// The log's end just before it.
    Position position;
    /// Only for a plain message, which also has a key.
    std::optional<Position> sent_to = {};
    /// The log was about to delete it when its topic was given a time, which may come too late.
    bool was_due = false;
  };
  struct Pending {
    std::string body;
    Receipt receipt;
  };
  struct Lease {
    TimeMs taken_at = 0;
    TimeMs visible_at = 0;
    int deliveries = 0;
  };
  struct Queue {
    QueueName name;
    /// A group that outlives its topic has a model of its own, in delivery_model_test.cpp.
    std::string readers = "readers";
    std::vector<Stored> messages = {};
    QueueOffset start = 0;
    TopicRetention retention = {};
    std::multimap<TimeMs, Pending> timers = {};
    std::vector<Pending> halves = {};
    std::optional<QueueOffset> committed = {};
    QueueOffset next_to_pop = 0;
    std::map<QueueOffset, Lease> leases = {};
    std::vector<LeaseId> handed_out = {};

    QueueOffset end() const { return std::ssize(messages); }
  };

  std::string new_body() {
    return std::to_string(++bodies_) + std::string(dice_.below(4'000), '.');
  }
  static std::string key_of(const Stored& message) {
    return message.body.substr(0, message.body.find('.'));
  }
  Position log_end() { return broker_.storage().bounds().end; }
  void expect(Queue& queue, const std::string& body) {
    queue.messages.push_back({body, broker_.now(), log_end()});
  }

  bool is_down() const { return archive_ && archive_->is_down; }

  /// Only an outage may make a read fail.
  bool has_failed(const auto& outcome) const {
    if (outcome.ok()) return false;
    EXPECT_TRUE(is_down() && fails(outcome, Cause::io)) << outcome.error().message;
    return true;
  }

  /// The bodies that the topic has had since this message, which counts too, and so much more for
  /// each.
  std::int64_t bytes_since(const Queue& of, const Stored& first, std::int64_t overhead) const {
    std::int64_t bytes = 0;
    for (const Queue& queue : queues_) {
      if (queue.name.topic != of.name.topic) continue;
      for (const Stored& message : queue.messages) {
        if (message.position >= first.position) bytes += std::ssize(message.body) + overhead;
      }
    }
    return bytes;
  }

  bool may_expire(const Queue& queue, const Stored& message) {
    const auto [time, bytes, only_lengthens] = queue.retention;
    const TimeMs age = broker_.now() - message.time;
    if (bytes && bytes_since(queue, message, 500) > *bytes) return true;
    if (time) return age >= *time || message.was_due;
    return age > 72 * hours || log_end() - message.position > log_bytes_ - (128 << 10);
  }

  void expect_limits_to_hold(const Queue& queue) {
    const QueueOffset start = broker_->offsets.bounds(queue.name).start;
    if (is_down() || start >= queue.end()) return;
    const Stored& oldest = queue.messages[start];
    if (queue.retention.time_ms) {
      EXPECT_LE(broker_.now() - oldest.time - minutes, *queue.retention.time_ms);
    }
    if (queue.retention.bytes) {
      std::int64_t bytes = 0;
      for (const Stored& kept : std::span{queue.messages}.subspan(start))
        bytes += std::ssize(kept.body);
      EXPECT_LE(bytes, *queue.retention.bytes);
    }
  }

  /// Retention has some freedom, so the model checks its choice and then follows it.
  void compare(Queue& queue) {
    const QueueBounds bounds = broker_->offsets.bounds(queue.name);
    ASSERT_EQ(bounds.end, queue.end());
    ASSERT_GE(bounds.start, queue.start);
    for (; queue.start < bounds.start; ++queue.start) {
      EXPECT_TRUE(may_expire(queue, queue.messages[queue.start]))
          << queue.name.topic << queue.start;
      queue.leases.erase(queue.start);
    }
    queue.next_to_pop = std::max(queue.next_to_pop, queue.start);
    EXPECT_EQ(broker_->offsets.committed(queue.readers, queue.name), queue.committed);
  }

  void send(Queue& queue) {
    expect(queue, new_body());
    Stored& message = queue.messages.back();
    const Receipt receipt =
        must(broker_.send(queue.name, message.body, {{"KEYS", key_of(message)}}));
    EXPECT_EQ(receipt.offset, queue.end() - 1);
    message.sent_to = receipt.position;
  }

  void send_delayed(Queue& queue) {
    const std::string body = new_body();
    const TimeMs delay = 1 + dice_.below(dice_.one_in(5) ? 5 * days : minutes);
    queue.timers.emplace(
        broker_.now() + delay,
        Pending{body,
                must(broker_.send(queue.name, body, {{"TIMER_DELAY_MS", std::to_string(delay)}}))});
  }

  void recall(Queue& queue) {
    if (queue.timers.empty()) return;
    const auto timer = std::next(queue.timers.begin(), dice_.below(std::ssize(queue.timers)));
    const std::string& handle = timer->second.receipt.recall_handle;
    must(broker_->recalling.recall(queue.name.topic, handle));
    EXPECT_TRUE(fails(broker_->recalling.recall(queue.name.topic, handle), Cause::too_late));
    queue.timers.erase(timer);
  }

  void prepare(Queue& queue) {
    const std::string body = new_body();
    queue.halves.push_back(
        {body, must(broker_.send(queue.name, body, {{"TRAN_MSG", "true"}, {"PGROUP", "p"}}))});
  }

  void decide(Queue& queue) {
    if (queue.halves.empty()) return;
    std::swap(dice_.pick(queue.halves), queue.halves.back());
    const auto& [body, receipt] = queue.halves.back();
    const TransactionId id{"p", receipt.offset, receipt.position};
    const bool commits = !dice_.one_in(3);
    if (commits) expect(queue, body);
    must(broker_->transacting.decide(id, commits ? Decision::commit : Decision::roll_back));
    EXPECT_TRUE(fails(broker_->transacting.decide(id, Decision::commit), Cause::too_late));
    queue.halves.pop_back();
  }

  void pull(Queue& queue) {
    const QueueOffset from = dice_.below(queue.end() + 2);
    const FilterExpression all;
    const Result<Pulled> outcome =
        broker_.pull({.group = queue.readers, .queue = queue.name, .offset = from, .filter = &all});
    if (has_failed(outcome)) return;
    const Pulled& pulled = *outcome;
    if (from < queue.start || from > queue.end()) {
      EXPECT_EQ(pulled.outcome, PullOutcome::moved);
      return;
    }
    // A reply ends where an archived object does.
    const QueueOffset most = std::min(queue.end(), from + 32);
    ASSERT_TRUE(pulled.next == most || (archive_ && pulled.next > from && pulled.next < most))
        << pulled.next << " of " << most;
    ASSERT_EQ(pulled.messages.size(), pulled.next - from);
    for (QueueOffset offset = from; offset < pulled.next; ++offset) {
      EXPECT_TRUE(pulled.messages[offset - from].body == queue.messages[offset].body) << offset;
    }
  }

  void commit(Queue& queue) {
    queue.committed = dice_.below(queue.end() + 1);
    must(broker_->offsets.commit(queue.readers, queue.name, *queue.committed));
  }

  void pop(Queue& queue) {
    const TimeMs now = broker_.now();
    const std::int64_t available =
        queue.end() - queue.next_to_pop +
        std::ranges::count_if(queue.leases, [&](auto& l) { return l.second.visible_at <= now; });
    const PopRequest request{.group = "poppers",
                             .queue = queue.name,
                             .max_messages = 1 + dice_.below(4),
                             .invisible_ms = 1 + dice_.below(minutes)};
    const Result<Popped> outcome = pop_from(broker_, request);
    if (has_failed(outcome)) return;
    const Popped& result = *outcome;

    const std::int64_t most = std::min<std::int64_t>(available, request.max_messages);
    const std::int64_t taken = std::ssize(result.messages);
    ASSERT_TRUE(taken == most || (archive_ && taken > 0 && taken < most))
        << taken << " of " << most;
    for (const Received& message : result.messages) {
      const QueueOffset offset = message.numbers.offset;
      if (!queue.leases.contains(offset)) {
        ASSERT_EQ(offset, queue.next_to_pop++);
      }
      Lease& lease = queue.leases[offset];
      EXPECT_LE(lease.visible_at, now);
      EXPECT_EQ(message.numbers.reconsume_times, lease.deliveries);
      EXPECT_TRUE(message.body == queue.messages[offset].body) << offset;
      lease = {result.taken_at, now + request.invisible_ms, lease.deliveries + 1};
      queue.handed_out.push_back({queue.name.id, offset, result.taken_at});
    }
  }

  /// One of the latest, which may be stale. Nothing if retention has taken its message.
  std::optional<LeaseId> some_lease(const Queue& queue) {
    if (queue.handed_out.empty()) return std::nullopt;
    const LeaseId id =
        queue.handed_out.rbegin()[dice_.below(std::min(std::ssize(queue.handed_out), 8L))];
    return id.offset < queue.start ? std::nullopt : std::optional{id};
  }

  static LeaseState state_of(const Queue& queue, const LeaseId& id) {
    const auto lease = queue.leases.find(id.offset);
    if (lease == queue.leases.end()) return LeaseState::ended;
    return lease->second.taken_at == id.taken_at ? LeaseState::current : LeaseState::replaced;
  }

  void ack(Queue& queue) {
    const std::optional<LeaseId> id = some_lease(queue);
    if (!id) return;
    const LeaseState state = state_of(queue, *id);
    EXPECT_EQ(must(broker_->leases.ack("poppers", queue.name.topic, {&*id, 1})).at(0), state);
    if (state == LeaseState::current) queue.leases.erase(id->offset);
  }

  void hide(Queue& queue) {
    const std::optional<LeaseId> id = some_lease(queue);
    if (!id) return;
    const TimeMs time = 1 + dice_.below(minutes);
    const auto renewed = broker_->leases.hide("poppers", queue.name.topic, *id, time);
    ASSERT_EQ(renewed.ok(), state_of(queue, *id) == LeaseState::current);
    if (!renewed) return;
    EXPECT_NE(renewed->taken_at, id->taken_at);
    queue.leases[id->offset].taken_at = renewed->taken_at;
    queue.leases[id->offset].visible_at = broker_.now() + time;
    queue.handed_out.push_back(*renewed);
  }

  void reset(Queue& queue) {
    const TimeMs time = broker_.now() - dice_.below(dice_.one_in(3) ? 20 * days : 5 * minutes);
    const auto moved = broker_->resetting.reset({"poppers", queue.name.topic, queue.name.id, time});
    if (has_failed(moved)) return;
    queue.next_to_pop = queue.start;
    while (queue.next_to_pop < queue.end() && queue.messages[queue.next_to_pop].time < time) {
      ++queue.next_to_pop;
    }
    queue.leases.clear();
    EXPECT_EQ(*moved, (OffsetsByQueue{{queue.name.id, queue.next_to_pop}}));
  }

  void wait(Queue& /*any*/) {
    broker_.rig.advance(seconds + dice_.below(dice_.one_in(25) ? 4 * days : 20 * seconds));
    for (Queue& queue : queues_) {
      while (!queue.timers.empty() && queue.timers.begin()->first <= broker_.now()) {
        expect(queue, queue.timers.extract(queue.timers.begin()).mapped().body);
      }
    }
    broker_.settle();
    for (const Queue& queue : queues_) expect_limits_to_hold(queue);
  }

  void crowd_log(Queue& /*any*/) { send_filler(broker_); }

  void toggle_outage(Queue& any) {
    archive_->is_down = !archive_->is_down && dice_.one_in(2);
    wait(any);  // A failure is remembered for a second.
  }

  void change_retention(Queue& chosen) {
    constexpr std::array times{30 * seconds, 10 * minutes, 2 * days,
                               10 * days,    kept_forever, kept_forever};
    TopicRetention retention;
    PropertyMap attributes;
    if (!dice_.one_in(7)) {
      attributes[retention_attribute::time] =
          spell_retention(retention.time_ms.emplace(dice_.pick(times)));
    }
    if (dice_.one_in(4)) {
      attributes[retention_attribute::size] =
          std::to_string(retention.bytes.emplace(10'000 + dice_.below(50'000)));
    }
    must(set_attributes(broker_, chosen.name.topic, attributes));
    for (Queue& queue : queues_) {
      if (queue.name.topic != chosen.name.topic) continue;
      for (Stored& message : queue.messages) {
        message.was_due |=
            !queue.retention.time_ms && message.position < broker_.storage().retention_goal();
      }
      queue.retention = retention;
    }
  }

  void look_up(Queue& queue) {
    if (queue.messages.empty()) return;
    const QueueOffset offset = dice_.below(queue.end());
    const Stored& message = queue.messages[offset];
    if (!message.sent_to) return;
    const Result<Texts> by_key = find_by_key(broker_, {queue.name.topic, key_of(message)});
    if (has_failed(by_key)) return;
    const Result<std::string> by_position = find_at(broker_, *message.sent_to);
    if (offset < queue.start) {
      EXPECT_TRUE(by_key->empty() && !by_position) << offset;
    } else if (!has_failed(by_position)) {
      EXPECT_TRUE(*by_key == Texts{message.body} && *by_position == message.body) << offset;
    }
  }

  void purge(Queue& chosen) {
    must(broker_->purging.purge(std::string{chosen.name.topic}));
    for (Queue& queue : queues_) {
      if (queue.name.topic != chosen.name.topic) continue;
      queue.start = queue.end();
      queue.timers.clear();
      queue.halves.clear();
      queue.leases.clear();
    }
  }

  void expect_archive_to_empty() {
    EXPECT_GT(archive_->uploads, 0);
    archive_->is_down = false;
    for (const char* topic : {"a", "b"}) must(broker_->purging.purge(topic));
    pass_an_hour(broker_);
    EXPECT_THAT(archive_->objects(), testing::IsEmpty());
  }

  void delete_topic(Queue& chosen) {
    const std::string_view topic = chosen.name.topic;
    const TopicConfig config = broker_->catalog.find_topic(topic).value_or(TopicConfig{});
    must(broker_->deleting.delete_topic(topic));
    must(broker_->catalog.put_topic(topic, config));
    for (Queue& queue : queues_) {
      if (queue.name.topic != topic) continue;
      queue = {.name = queue.name,
               .readers = fmt::format("readers-{}", log_end()),
               .retention = queue.retention};
    }
  }

  void restart(Queue& /*any*/) {
    broker_.stop();
    if (dice_.one_in(3)) remove_all(broker_.directory.path() / "index");
    broker_.start();
  }

  Dice dice_;
  const std::shared_ptr<TestArchive> archive_;
  const std::uint64_t log_bytes_;
  TestBroker broker_;
  std::vector<Queue> queues_{{{"a", 0}}, {{"a", 1}}, {{"b", 0}}};
  int bodies_ = 0;
};

void run_model_trials(const std::string& storage, bool has_archive = false) {
  for (unsigned seed = 0; seed < seed_count(has_archive ? 2 : 5) && !testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const auto archive = has_archive ? std::make_shared<TestArchive>() : nullptr;
    EXPECT_NO_THROW(ModelTrial(seed, storage, archive).run());
  }
}

TEST(Model, ABrokerOnTheCommitLogAgreesWithIt) { run_model_trials("commitlog"); }
TEST(Model, ABrokerInMemoryAgreesWithIt) { run_model_trials("memory"); }
TEST(Model, TopicsWithRetentionsAndAnArchiveAgreeWithIt) { run_model_trials("commitlog", true); }
TEST(Model, SoDoTheyInMemory) { run_model_trials("memory", true); }

}  // namespace
}  // namespace keel::test
