// Runs only when asked for: ./dev soak

#include <gtest/gtest.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "reliability/seeds.hpp"
#include "reliability/usage.hpp"
#include "support/broker_process.hpp"
#include "support/remoting_client.hpp"

namespace keel::test {
namespace {

using remoting::RequestCode;

/// One round does a little of everything, on a new connection and a new topic.
class Mixer {
 public:
  explicit Mixer(std::string address) : address_(std::move(address)) {}

  void round() {
    RemotingClient client{address_};
    const std::string passing = fmt::format("passing-{}", ++rounds_);
    client.create_topic(passing, 4);
    client.call_ok(
        {RequestCode::heartbeat,
         {},
         fmt::format(
             R"({{"clientID":"{0}","consumerDataSet":[{{"groupName":"{0}","subscriptionDataSet":[{{"topic":"{0}","subString":"*"}}]}}]}})",
             passing)});
    client.send(passing, 0, "passing");
    client.commit(passing, passing, 0, 1);
    produce(client);
    pull(client);
    pop(client);
    client.start(requests::pull(passing, passing, 1, 0)
                     .with("sysFlag", "6")
                     .with("suspendTimeoutMillis", "15000"));
    client.call_ok({RequestCode::delete_topic, {{"topic", passing}}});
    client.call_ok({RequestCode::delete_topic, {{"topic", "%RETRY%" + passing}}});
    client.call_ok({RequestCode::delete_group, {{"groupName", passing}}});
  }

  std::int64_t messages = 0;

 private:
  void produce(RemotingClient& client) {
    constexpr int plain = 100;
    for (int i = 0; i < plain; ++i) {
      client.start(requests::send("orders", 0, std::string(dice_.below(2'048) + 1, 'x'),
                                  fmt::format("TAGS\1t\2KEYS\1{}\2", ++messages)));
    }
    for (int i = 0; i < plain; ++i) ASSERT_EQ(client.await_any_reply().code, 0);
    for (int i = 0; i < 5; ++i) {
      client.send("orders", 1, "timed",
                  fmt::format("TIMER_DELAY_MS\1{}\2", 1 + dice_.below(60'000)));
    }
    const Frame half =
        client.call_ok(requests::send("orders", 1, "half", "TRAN_MSG\1true\2PGROUP\1p\2"));
    client.call_ok({RequestCode::end_transaction,
                    {{"producerGroup", "p"},
                     {"commitOrRollback", dice_.one_in(4) ? "12" : "8"},
                     {"tranStateTableOffset", half.fields.at("queueOffset")},
                     {"commitLogOffset", std::to_string(std::stoull(
                                             half.fields.at("msgId").substr(16), nullptr, 16))}}});
  }

  void pull(RemotingClient& client) {
    while (next_ < messages) {
      const Frame pulled = client.call_ok(requests::pull("readers", "orders", 0, next_));
      next_ = pulled.number("nextBeginOffset");
      client.commit("readers", "orders", 0, next_);
      if (!dice_.one_in(4)) continue;
      client.call_ok({RequestCode::send_back,
                      {{"group", "readers"},
                       {"offset", std::to_string(pulled.messages().at(0).position)},
                       {"delayLevel", "1"}}});
    }
  }

  void pop(RemotingClient& client) {
    const FieldMap queue{{"consumerGroup", "poppers"}, {"topic", "orders"}, {"queueId", "1"}};
    const Frame popped = client.call(
        Request{RequestCode::pop, queue}.with("maxMsgNums", "32").with("invisibleTime", "5000"));
    for (const Message& message : popped.messages()) {
      if (dice_.one_in(10)) continue;
      client.call_ok(Request{RequestCode::ack, queue}
                         .with("offset", std::to_string(message.offset))
                         .with("extraInfo", "0 " + popped.fields.at("popTime")));
    }
  }

  std::string address_;
  Dice dice_{0};
  std::int64_t rounds_ = 0;
  std::int64_t next_ = 0;
};

std::int64_t kib_in(const std::filesystem::path& folder) {
  std::int64_t bytes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator{folder}) {
    std::error_code gone;
    if (const std::uintmax_t size = file.file_size(gone); !gone)
      bytes += static_cast<std::int64_t>(size);
  }
  return bytes / 1024;
}

TEST(Soak, DISABLED_MemoryDescriptorsAndDiskStayFlat) {
  using Clock = std::chrono::steady_clock;
  const char* given = std::getenv("KEEL_SOAK_MINUTES");
  const int length = given == nullptr ? 30 : std::stoi(given);
  const TempDir store;
  BrokerProcess broker{fmt::format(R"(
      [storage.commitlog]
      path = "{}"
      retention_size = "256MiB"
      [replication.standalone]
      [filter.tag]
      [topics.orders]
      [transport.remoting]
      listen = "127.0.0.1:0")",
                                   store.path().c_str())};
  Mixer mixer{broker.address("remoting")};

  // The highest heap, descriptors and disk of each third of the run. The first warms up.
  std::array<std::array<std::int64_t, 3>, 3> peaks{};
  Clock::time_point due = Clock::now();
  for (int minute = 0; minute < length && !HasFailure(); ++minute) {
    auto& [heap, descriptors, disk] = peaks.at(3 * minute / length);
    for (int round = 0; round < 3'000; ++round) {
      std::this_thread::sleep_until(due += std::chrono::milliseconds{20});
      mixer.round();
      if (round % 50 != 0) continue;
      heap = std::max(heap, heap_kib(broker.pid()));
      descriptors = std::max(descriptors, open_descriptors(broker.pid()));
      disk = std::max(disk, kib_in(store.path()));
    }
    fmt::print("minute {}: {} messages; peaks of {} KiB heap, {} descriptors, {} KiB disk\n",
               minute + 1, mixer.messages, heap, descriptors, disk);
    std::fflush(stdout);
  }
  EXPECT_LE(peaks[2][0], peaks[1][0] * 105 / 100) << "heap";
  EXPECT_LE(peaks[2][1], peaks[1][1] + 4) << "descriptors";
  EXPECT_LE(peaks[2][2], peaks[1][2] * 105 / 100) << "disk";
  EXPECT_EQ(broker.terminate(), 0) << broker.log();
}

}  // namespace
}  // namespace keel::test
