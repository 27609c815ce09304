// Clients whose brokers stop, and whose listeners do.

#include <fmt/core.h>

#include <csignal>
#include <latch>

#include "client/queue_json.hpp"
#include "sdk/client/fixture.hpp"
#include "support/files.hpp"

namespace keel::client {
namespace {

using test::BrokerProcess;
using testing::HasSubstr;

std::string stored_broker(const test::TempDir& store, std::string_view listen = "127.0.0.1:0",
                          std::string_view name_server = "127.0.0.1:0") {
  return fmt::format(R"(
      [transport.remoting]
      listen = '{}'
      nameserver_listen = '{}'
      [storage.commitlog]
      path = '{}'
      [replication.standalone]
      [filter.tag])",
                     listen, name_server, store.path().string());
}

std::int64_t own_anonymous_bytes() {
  const std::string status = test::read_file("/proc/self/status");
  return std::stoll(status.substr(status.find("RssAnon:") + 8)) << 10;
}

/// An orderly member, and its own broker, on which a member that has gone holds the only queue.
class LockedOutMember {
 public:
  LockedOutMember() {
    stage_.create_topic(1);
    lock_for_absent_member();
    PushConsumerOptions options = stage_.member();
    options.orderly = true;
    options.connection.on_error = [this](const Error& error) {
      const std::scoped_lock lock{mutex_};
      reports_ += error.message + "\n";
    };
    member_ = must(PushConsumer::start(options, [](auto /*messages*/) { return Outcome::done; }));
  }

  BrokerProcess& broker() { return broker_; }

  std::string reports() {
    const std::scoped_lock lock{mutex_};
    return reports_;
  }

 private:
  void lock_for_absent_member() {
    admin::Cluster& cluster = stage_.cluster();
    const admin::Broker master = must(cluster.brokers(Replica::master)).front();
    const Queue queue{stage_.topic, master.name, 0};
    must(cluster.change(master, requests::LockQueues{stage_.group, "absent", {to_wire(queue)}}));
  }

  test::TempDir store_;
  BrokerProcess broker_{stored_broker(store_)};
  Stage stage_{broker_.address("nameserver")};
  std::mutex mutex_;
  std::string reports_;
  std::optional<PushConsumer> member_;
};

TEST(OwnBrokerOutage, AMemberBlamesAnotherOnlyIfItsBrokerRefusesTheLock) {
  LockedOutMember unanswered;
  unanswered.broker().kill();
  ASSERT_TRUE(becomes([&] { return unanswered.reports(); },
                      HasSubstr(unanswered.broker().address("remoting"))));

  // This one starts later, so by the time it complains the first has waited long enough too.
  LockedOutMember refused;
  EXPECT_TRUE(becomes([&] { return refused.reports(); }, HasSubstr("another member")));
  EXPECT_THAT(unanswered.reports(), testing::Not(HasSubstr("another member")));
}

TEST(OwnBrokerOutage, AConsumerMissesNothingAcrossAKill) {
  for (const bool orderly : {false, true}) {
    const test::TempDir store;
    std::optional<BrokerProcess> broker{std::in_place, stored_broker(store)};
    Stage stage{broker->address("nameserver")};
    stage.create_topic(4);
    stage.send(numbered(0, 2'000));

    PushConsumerOptions options = stage.member();
    options.orderly = orderly;
    options.flow.max_cached_messages = 64;
    options.connection.on_error = [](const Error& /*error*/) {};
    std::latch killed{1};
    Inbox inbox;
    const PushConsumer consumer =
        must(PushConsumer::start(options, inbox.listener([&](const Received& message) {
          if (message.offset >= 100) killed.wait();
          return Outcome::done;
        })));
    EXPECT_TRUE(inbox.gets(SizeIs(testing::Ge(100))));

    const std::string again =
        stored_broker(store, broker->address("remoting"), broker->address("nameserver"));
    broker->kill();
    killed.count_down();
    broker.emplace(again);
    stage.send(numbered(2'000, 2'100));
    const auto distinct = [&] {
      const Texts bodies = bodies_of(inbox.messages());
      return std::set(bodies.begin(), bodies.end()).size();
    };
    EXPECT_TRUE(becomes(distinct, 2'100));
  }
}

TEST(OwnBrokerOutage, ASendIsRetriedOnAnotherBroker) {
  const BrokerProcess name_server{"[transport.remoting]\nnameserver_listen = '127.0.0.1:0'"};
  const auto toml = [&](std::string_view name) {
    return fmt::format(
        "broker = {{name = '{}', nameservers = ['{}']}}\n"
        "transport.remoting.listen = '127.0.0.1:0'\nstorage.memory = {{}}\nreplication.standalone "
        "= {{}}",
        name, name_server.address("nameserver"));
  };
  BrokerProcess doomed{toml("doomed")};
  const BrokerProcess spared{toml("spared")};
  Stage stage{name_server.address("nameserver")};
  ASSERT_TRUE(becomes([&] { return must(stage.cluster().session().brokers()).size(); }, 2));
  stage.create_topic(2);
  Producer producer = stage.new_producer();
  must(producer.send({stage.topic, "learns the route"}));

  doomed.kill();
  for (int i = 0; i < 8; ++i)
    EXPECT_EQ(must(producer.send({stage.topic, "x"})).queue.broker, "spared");
}

TEST(OwnBrokerOutage, ASilentServerIsATimeoutThatNamesIt) {
  const test::TempDir store;
  const BrokerProcess broker{stored_broker(store)};
  test::freeze(broker.pid());
  Producer producer = must(Producer::create({.connection = {broker.address("nameserver"), 50ms}}));
  EXPECT_TRUE(
      fails(producer.send({"orders", "x"}), Cause::unavailable, broker.address("nameserver")));
}

TEST(OwnBrokerOutage, AStalledListenerKeepsMemoryWithinTheThresholdsOfAGibibyteBacklog) {
  const test::TempDir store;
  const BrokerProcess broker{stored_broker(store)};
  Stage stage{broker.address("nameserver")};
  stage.create_topic(2);
  // In the first queue the count is the limit that binds, and in the second the bytes.
  constexpr std::size_t kib = 1'024;
  Producer producer = stage.new_producer();
  const std::vector<Message> small(128, {stage.topic, std::string(16 * kib, 's')});
  for (int i = 0; i < 256; ++i) must(producer.send_batch(small, on_queue(0)));
  for (int i = 0; i < 2'048; ++i)
    must(producer.send({stage.topic, std::string(256 * kib, 'l')}, on_queue(1)));

  [[maybe_unused]] const std::int64_t before = own_anonymous_bytes();
  std::latch release{1};
  const PushConsumer consumer = must(PushConsumer::start(stage.member(), [&](auto /*messages*/) {
    release.wait();
    return Outcome::done;
  }));
  const auto cached = [&](std::size_t queue) {
    return consumer.progress().end()[static_cast<int>(queue) - 2];
  };
  const FlowControl limits;
  EXPECT_TRUE(
      becomes([&] { return cached(1).cached_bytes; }, testing::Ge(limits.max_cached_bytes)));
  EXPECT_TRUE(becomes([&] { return cached(0).cached_messages; }, testing::Gt(1'000 - 32)));
  // Another reader of the whole backlog gives it all the time that it would need to overrun.
  must(admin::scan(stage.cluster(), {stage.topic},
                   [](auto& /*messages*/) { return Result<bool>{true}; }));

  EXPECT_LE(cached(0).cached_messages, 1'000U);
  EXPECT_LE(cached(1).cached_bytes, limits.max_cached_bytes + 512 * kib);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They add their own.
  const std::int64_t grown_mib = (own_anonymous_bytes() - before) >> 20;
  RecordProperty("grown_mib", static_cast<int>(grown_mib));
  constexpr std::int64_t buffers_mib = 32;
  EXPECT_LE(grown_mib, 16 + 100 + buffers_mib);
#endif
  release.count_down();
}

}  // namespace
}  // namespace keel::client
