// kill -9 while timers, half messages, retries and leases are pending and moving.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>
#include <set>

#include "support/broker_process.hpp"
#include "support/remoting_client.hpp"

namespace keel::test {
namespace {

using remoting::RequestCode;
using remoting::ResponseCode;

constexpr int kills = 20;
constexpr std::size_t in_flight = 32;

/// Longer than any delay below, so a consumer that waits this long has seen everything.
constexpr const char* longest_wait_ms = "1000";

std::string text(std::int64_t number) { return std::to_string(number); }

/// What the broker has acknowledged, by the body of the message.
struct Promises {
  std::set<std::string> timers;
  std::map<std::string, Request> open_transactions;  // With the request that decides each.
  std::set<std::string> commits;
  std::set<std::string> retries;
  std::set<std::string> jobs;
  /// An acknowledgement may have arrived though its reply did not.
  std::set<std::string> jobs_ack_sent;
  std::set<std::string> jobs_acked;
};

/// Keeps requests of all four kinds in flight on one connection.
class Load {
 public:
  Load(const BrokerProcess& broker, Promises& promises, int round)
      : client_(broker.address("remoting")), promises_(promises), round_(round), random_(round) {}

  /// Returns with requests still in flight.
  void run(int replies) {
    for (const auto& [body, decision] : promises_.open_transactions) decide(body, decision);
    while (replies-- > 0) {
      while (waiting_.size() < in_flight) start_one();
      const Frame reply = client_.await_any_reply();
      waiting_.extract(reply.opaque).mapped()(reply);
    }
  }

  static Request pop(const char* wait_ms) {
    return {RequestCode::pop,
            {{"consumerGroup", "workers"},
             {"topic", "jobs"},
             {"queueId", "-1"},
             {"maxMsgNums", "8"},
             {"invisibleTime", "100"},
             {"pollTime", wait_ms}}};
  }

  static Request ack(const Frame& popped, const Message& message) {
    return {RequestCode::ack,
            {{"consumerGroup", "workers"},
             {"topic", "jobs"},
             {"queueId", text(message.queue_id)},
             {"offset", text(message.offset)},
             {"extraInfo", "0 " + popped.fields.at("popTime")}}};
  }

 private:
  using Then = std::function<void(const Frame&)>;

  void start(const Request& request, const Then& then) {
    waiting_[client_.start(request)] = [then](const Frame& reply) {
      ASSERT_EQ(reply.response_code(), ResponseCode::success) << reply.remark;
      then(reply);
    };
  }

  static std::string position_in(const Frame& receipt) {
    return text(std::stoll(receipt.fields.at("msgId").substr(16), nullptr, 16));
  }

  void start_one() {
    const std::string body = fmt::format("{}/{}", round_, ++started_);
    switch (random_() % 5) {
      case 0:
        return start(
            requests::send("timers", 0, body, "TIMER_DELAY_MS\1" + text(random_() % 60 + 1)),
            [this, body](const Frame&) { promises_.timers.insert(body); });
      case 1:
        return start_transaction(body);
      case 2:
        return start_retry(body);
      case 3:
        return start(requests::send("jobs", 0, body),
                     [this, body](const Frame&) { promises_.jobs.insert(body); });
      default:
        waiting_[client_.start(pop("0"))] = [this](const Frame& reply) { ack_some(reply); };
    }
  }

  void start_transaction(const std::string& number) {
    const bool commits = random_() % 3 != 0;
    const std::string body = (commits ? "commit " : "rollback ") + number;
    start(requests::send("transactions", 0, body, "TRAN_MSG\1true\2PGROUP\1p"),
          [this, body, commits](const Frame& receipt) {
            const Request decision{RequestCode::end_transaction,
                                   {{"producerGroup", "p"},
                                    {"tranStateTableOffset", receipt.fields.at("queueOffset")},
                                    {"commitLogOffset", position_in(receipt)},
                                    {"commitOrRollback", commits ? "8" : "12"}}};
            promises_.open_transactions[body] = decision;
            if (commits) promises_.commits.insert(body);
            if (random_() % 2 == 0) decide(body, decision);  // The rest stay open over a kill.
          });
  }

  /// One whose reply was lost is repeated after the restart, and may be refused as too late.
  void decide(const std::string& body, const Request& decision) {
    waiting_[client_.start(decision)] = [this, body](const Frame&) {
      promises_.open_transactions.erase(body);
    };
  }

  void start_retry(const std::string& body) {
    start(requests::send("failing", 0, body), [this, body](const Frame& receipt) {
      start({RequestCode::send_back,
             {{"group", "g"}, {"offset", position_in(receipt)}, {"delayLevel", "0"}}},
            [this, body](const Frame&) { promises_.retries.insert(body); });
    });
  }

  void ack_some(const Frame& popped) {
    for (const Message& message : popped.messages()) {
      const std::string body{message.body};
      EXPECT_FALSE(promises_.jobs_acked.contains(body)) << body << " came back";
      if (random_() % 2 == 0) continue;
      // A new lease, so that the acknowledgement cannot be stale however slow this machine is.
      Request hold = ack(popped, message).with("invisibleTime", "600000");
      hold.code = RequestCode::change_invisible_time;
      promises_.jobs_ack_sent.insert(body);
      waiting_[client_.start(hold)] = [this, body, message](const Frame& held) {
        if (held.response_code() != ResponseCode::success) return;
        start(ack(held, message),
              [this, body](const Frame&) { promises_.jobs_acked.insert(body); });
      };
    }
  }

  RemotingClient client_;
  Promises& promises_;
  int round_;
  int started_ = 0;
  std::mt19937 random_;
  std::map<std::int32_t, Then> waiting_;
};

std::multiset<std::string> read_all(RemotingClient& client, std::string_view topic) {
  std::multiset<std::string> bodies;
  for (std::int64_t offset = 0;;) {
    const Frame reply = client.call(requests::pull("checker", topic, 0, offset)
                                        .with("sysFlag", "6")
                                        .with("suspendTimeoutMillis", "200"));
    if (reply.response_code() != ResponseCode::success) return bodies;
    for (std::string& body : reply.bodies()) bodies.insert(std::move(body));
    offset = reply.number("nextBeginOffset");
  }
}

void expect_each_once(const std::multiset<std::string>& delivered,
                      const std::set<std::string>& promised) {
  EXPECT_GT(promised.size(), 100);
  for (const std::string& body : promised) EXPECT_TRUE(delivered.contains(body)) << body << " lost";
  for (const std::string& body : delivered) EXPECT_EQ(delivered.count(body), 1) << body;
}

using PendingWork = testing::TestWithParam<const char*>;

TEST_P(PendingWork, NoneIsLostOrRepeatedByTwentyKills) {
  const TempDir store;
  const std::string toml = fmt::format(R"(
    broker = {{ delay_levels = ["40ms"], transaction_timeout = "1h" }}
    transport.remoting.listen = "127.0.0.1:0"
    storage.commitlog = {{ path = "{}", flush = "{}", segment_size = "256KiB" }}
    replication.standalone = {{}}
    topics = {{ timers = {{}}, transactions = {{}}, failing = {{}}, jobs = {{}} }}
    groups.workers.max_retries = 1000000)",
                                       store.path().string(), GetParam());
  Promises promises;
  std::mt19937 random{1};
  for (int round = 0; round < kills; ++round) {
    BrokerProcess broker{toml};
    Load load{broker, promises, round};
    load.run(static_cast<int>(200 + random() % 1'000));
    broker.kill();
  }

  const BrokerProcess broker{toml};
  RemotingClient client{broker.address("remoting")};
  for (const auto& [body, decision] : promises.open_transactions) client.call(decision);
  std::set<std::string> finished = promises.jobs_ack_sent;
  for (Frame popped; (popped = client.call(Load::pop(longest_wait_ms))).code == 0;) {
    for (const Message& message : popped.messages()) {
      EXPECT_FALSE(promises.jobs_acked.contains(std::string{message.body}));
      finished.emplace(message.body);
      client.call_ok(Load::ack(popped, message));
    }
  }

  EXPECT_GT(promises.jobs_acked.size(), 100);
  for (const std::string& body : promises.jobs) EXPECT_TRUE(finished.contains(body)) << body;
  expect_each_once(read_all(client, "timers"), promises.timers);
  expect_each_once(read_all(client, "%RETRY%g"), promises.retries);
  const std::multiset<std::string> committed = read_all(client, "transactions");
  expect_each_once(committed, promises.commits);
  EXPECT_EQ(committed.size(), promises.commits.size());
}

INSTANTIATE_TEST_SUITE_P(, PendingWork, testing::Values("async", "sync"),
                         [](const auto& flush) { return std::string{flush.param}; });

}  // namespace
}  // namespace keel::test
