#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <keel/services/assigning.hpp>
#include <keel/services/catalog.hpp>
#include <keel/services/deferring.hpp>
#include <keel/services/producing.hpp>
#include <keel/services/pulling.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "broker/components.hpp"
#include "broker/engine.hpp"
#include "broker/settings.hpp"
#include "routing/route_table.hpp"
#include "support/plugin_rig.hpp"
#include "support/results.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {

using Texts = std::vector<std::string>;
using PropertyMap = std::map<std::string, std::string>;

inline constexpr TimeMs seconds = 1'000;
inline constexpr TimeMs minutes = 60 * seconds;
inline constexpr TimeMs hours = 60 * minutes;
inline constexpr TimeMs days = 24 * hours;

/// Starts a call that answers through a callback, and waits for its answer.
template <typename T>
T answer_of(const auto& start) {
  const auto outcome = std::make_shared<std::promise<T>>();
  auto ready = outcome->get_future();
  start([outcome](T answer) { outcome->set_value(std::move(answer)); });
  return ready.get();
}

std::string to_properties(const PropertyMap& properties);

/// A delivered message that owns its texts.
struct Received {
  explicit Received(const Message& message);

  std::string topic;
  std::string body;
  PropertyMap properties;
  Message numbers;  // Its views are empty.
};

struct Pulled : PullResult {
  std::vector<Received> messages;
  Texts bodies() const;
};

/// Remembers what the broker tells a client.
struct Client final : ClientLink {
  void rebalance(std::string_view group) override { rebalances.emplace_back(group); }
  void reset_offsets(std::string_view /*group*/, std::string_view /*topic*/,
                     const OffsetsByQueue& offsets) override {
    resets.push_back(offsets);
  }
  void check_transaction(const Message& half) override { checks.emplace_back(half); }
  void reply(const Message& message) override { replies.emplace_back(message); }
  void unsubscribe_lite(std::string_view name) override { lost_lite_topics.emplace_back(name); }

  SessionId session = 0;
  Texts rebalances;
  Texts lost_lite_topics;
  std::vector<OffsetsByQueue> resets;
  std::vector<Received> checks;
  std::vector<Received> replies;
};

/// The broker on real plugins and a fake clock, with no transport and no thread of its own.
class TestBroker {
 public:
  /// The texts are the insides of TOML tables.
  struct Setup {
    std::string storage = "commitlog";
    std::string storage_settings = {};
    std::string broker = {};
    std::map<std::string, std::string> topics = {{"orders", "queues = 2"}};
    std::map<std::string, std::string> groups = {};
    /// Beside the built-in ones.
    std::vector<const keel_plugin*> plugins = {};
    /// In place of replication.standalone.
    Replication* replication = nullptr;
    /// In place of `directory`.
    std::filesystem::path store = {};
    std::shared_ptr<MemoryBudget> memory = std::make_shared<MemoryBudget>();
    /// Passes before the first start, as for a store that an earlier broker has written.
    TimeMs starts_after = 0;
    std::shared_ptr<Archive> archive = {};
  };

  explicit TestBroker(Setup given);

  void stop();
  void start();
  /// The memory storage lives through it, so that recovery from its log is tested too.
  void restart() {
    stop();
    start();
  }

  /// Lets time pass, and does what falls due.
  void advance(TimeMs time);
  /// Sets the wall clock ahead, or back if `time` is negative, while no time passes. That moves
  /// store times, the names of leases and "deliver at" timers, but no lease, delay or age. While
  /// the broker is stopped, use `rig.step_wall_clock`: a step ahead then counts as time that has
  /// passed.
  void step_wall_clock(TimeMs time);
  /// Also waits for a snapshot's sync, and for the retention that follows it.
  void settle();
  /// The wall clock, and the log clock, on which leases and delays run. They are equal until a
  /// step.
  TimeMs now() const { return rig.now_ms(); }
  TimeMs log_time() const { return clock_->now_ms(); }

  const broker::Components* operator->() const { return &engine_->components(); }
  broker::Engine& engine() { return *engine_; }
  Storage& storage() { return *storage_; }
  routing::RouteTable& routes() { return *routes_; }

  /// These wait for the commit.
  std::vector<Result<Receipt>> send_all(std::span<const Outgoing> messages);
  Result<Receipt> send(const Outgoing& message) { return send_all({&message, 1}).front(); }
  Result<Receipt> send(QueueName queue, std::string_view body, const PropertyMap& properties = {});
  Status retry(const RetryRequest& request);

  Result<Pulled> pull(const PullRequest& request);
  Result<Pulled> pull(QueueName queue, QueueOffset offset, const FilterExpression& filter = {});
  std::vector<Received> read_all(QueueName queue, const FilterExpression& filter = {});
  Texts bodies(QueueName queue, const FilterExpression& filter = {});

  /// The leases of what a pop delivers, in its order.
  Result<std::vector<LeaseId>> pop(const PopRequest& request);
  /// Sends so many small messages to queue 0 of "orders".
  void fill(std::size_t count, std::string_view properties = {});

  std::shared_ptr<Client> connect(const Heartbeat& heartbeat);

  Setup setup;
  PluginRig rig;
  TempDir directory;
  /// The share of the disk that the storage reports as free, whatever this machine has.
  std::atomic<std::uint64_t> free_percent = 100;
  /// Runs in each round of the scheduler, where another thread's writes could come in.
  std::function<void()> between_chores;

 private:
  broker::EngineConfig engine_config();

  std::shared_ptr<broker::LogClock> clock_ =
      std::make_shared<broker::LogClock>(rig.host(broker::broker_settings()));
  std::unique_ptr<routing::RouteTable> routes_;
  std::unique_ptr<Storage> storage_;
  std::optional<TimeMs> log_retention_ms_;
  std::unique_ptr<Replication> standalone_;
  std::unique_ptr<broker::Engine> engine_;
};

inline constexpr QueueName orders{"orders", 0};

/// For suites that run on each storage.
struct OnEachStorage : testing::TestWithParam<const char*> {
  static auto storages() { return testing::Values("commitlog", "memory"); }
  static std::string name(const testing::TestParamInfo<const char*>& info) { return info.param; }

  TestBroker broker{{.storage = GetParam()}};
};

}  // namespace keel::test

#define KEEL_ON_EACH_STORAGE(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, OnEachStorage::storages(), OnEachStorage::name)
