// Files that are cut under a running `keel serve`. Reading their mappings raises SIGBUS, as a
// disk's read error does.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <thread>

#include "support/becomes.hpp"
#include "support/broker_process.hpp"
#include "support/files.hpp"
#include "support/remoting_client.hpp"

namespace keel::test {
namespace {

using remoting::RequestCode;
using testing::HasSubstr;

class CutFile : public testing::Test {
 protected:
  /// They fill four segments.
  static constexpr int messages = 100;

  void SetUp() override {
    for (int i = 0; i < messages; ++i) send(i);
    ASSERT_TRUE(becomes([&] { return files_in("index").size(); }, testing::Ge(3)));
  }
  void TearDown() override { EXPECT_EQ(broker.terminate(), 0) << broker.log(); }

  static std::string toml(const TempDir& store, std::string_view replication) {
    return fmt::format(R"(
        transport.remoting.listen = "127.0.0.1:0"
        storage.commitlog = {{ path = "{}", segment_size = "256KiB" }}
        replication.master_slave = {{ mode = "async", {} }}
        broker.test_controls = true
        filter.tag = {{}}
        topics.orders.queues = 1)",
                       store.path().c_str(), replication);
  }

  static std::string body_of(std::int64_t offset) {
    return std::string(9'000, static_cast<char>('a' + (offset % 26)));
  }

  Frame send(int number) {
    return client.call_ok(
        requests::send("orders", 0, body_of(number), fmt::format("KEYS\1k{}\2", number)));
  }

  static Request by_key(int number) {
    return {RequestCode::find_by_key,
            {{"topic", "orders"},
             {"key", fmt::format("k{}", number)},
             {"maxNum", "8"},
             {"beginTimestamp", "0"},
             {"endTimestamp", "9000000000000"}}};
  }

  static Request pull_one(int offset) {
    return requests::pull("g", "orders", 0, offset).with("maxMsgNums", "1");
  }

  /// For EXPECT_TRUE.
  testing::AssertionResult serves(int offset) {
    for (const Request& request : {pull_one(offset), by_key(offset)}) {
      const Frame reply = client.call(request);
      if (reply.code != 0 || reply.bodies() != std::vector{body_of(offset)}) {
        return testing::AssertionFailure() << "offset " << offset << ": " << reply.remark;
      }
    }
    return testing::AssertionSuccess();
  }

  /// In the order of their positions.
  std::vector<std::filesystem::path> files_in(const char* folder) const {
    std::vector<std::filesystem::path> files;
    for (const auto& entry : std::filesystem::directory_iterator{store.path() / folder}) {
      if (entry.path().extension() != ".tmp") files.push_back(entry.path());
    }
    std::ranges::sort(files);
    return files;
  }

  TempDir store;
  BrokerProcess broker{toml(store, "listen = '127.0.0.1:0'")};
  RemotingClient client{broker.address("remoting")};
};

TEST_F(CutFile, OnlyTheReadsOfWhatIsLostFailAndTheyHealWithTheFile) {
  const std::filesystem::path segment = files_in("log").front();
  const std::string whole = read_file(segment);
  const Frame pulled = client.call_ok(pull_one(20));
  const Position position = pulled.messages().at(0).position;
  std::filesystem::resize_file(segment, 100'000);

  const Request by_time{RequestCode::search_offset,
                        {{"topic", "orders"}, {"queueId", "0"}, {"timestamp", "1"}}};
  const Request by_id{RequestCode::find_by_id,
                      {{"topic", "orders"}, {"offset", std::to_string(position)}}};
  for (const Request& request : {pull_one(20), by_key(20), by_time, by_id}) {
    const Frame reply = client.call(request);
    EXPECT_NE(reply.code, 0);
    EXPECT_THAT(reply.remark, HasSubstr("damaged")) << static_cast<int>(request.code);
  }
  EXPECT_THAT(broker.log(), HasSubstr("the file was cut, or the disk cannot read it"));
  for (const int offset : {0, 5, 40, messages - 1}) EXPECT_TRUE(serves(offset));
  send(messages);
  EXPECT_TRUE(serves(messages));

  write_file(segment, whole);
  EXPECT_TRUE(serves(20));
}

TEST_F(CutFile, WhatIsSentAfterTheLastSegmentWasCutCanBeRead) {
  std::filesystem::resize_file(files_in("log").back(), 0);
  EXPECT_THAT(client.call(pull_one(messages - 1)).remark, HasSubstr("damaged"));
  send(messages);
  EXPECT_TRUE(serves(messages));
}

TEST_F(CutFile, AnIndexRunIsRebuiltWhereverItIsCut) {
  for (int offset = 0; offset < messages; ++offset) ASSERT_TRUE(serves(offset));
  // A cut inside a page raises no signal.
  const auto runs = files_in("index");
  std::filesystem::resize_file(runs.at(0), 0);
  std::filesystem::resize_file(runs.at(1), 300);
  std::filesystem::resize_file(runs.at(2), std::filesystem::file_size(runs.at(2)) - 20);
  for (int offset = 0; offset < messages; ++offset) EXPECT_TRUE(serves(offset));
  EXPECT_THAT(broker.log(), HasSubstr("has been rebuilt from the log"));
}

TEST_F(CutFile, AReplicaIsSentNothingThatWasLost) {
  std::filesystem::resize_file(files_in("log").at(1), 0);
  const TempDir copy;
  const BrokerProcess slave{
      toml(copy, fmt::format("id = 1, master = '{}'", broker.address("replication")))};
  EXPECT_TRUE(becomes([&] { return broker.log(); }, HasSubstr("ended: the log is damaged")));
  EXPECT_TRUE(serves(0));
}

TEST_F(CutFile, ALostTimerHoldsUpNoOther) {
  client.send("orders", 0, "lost", "TIMER_DELAY_SEC\00160\2");
  std::filesystem::resize_file(files_in("log").back(), 0);
  client.send("orders", 0, "kept", "TIMER_DELAY_SEC\00160\2");
  client.call_ok({RequestCode::keel_advance_clock, {{"millis", "60000"}}});
  EXPECT_EQ(client.pull("g", "orders", 0, messages).bodies(), std::vector<std::string>{"kept"});
  EXPECT_THAT(broker.log(), HasSubstr("cannot deliver a delayed message"));
}

TEST_F(CutFile, NoReaderGetsAWrongByteWhileFilesAreCutAndRestored) {
  const std::filesystem::path segment = files_in("log").front();
  const std::string whole = read_file(segment);
  const std::jthread cutter{[&](const std::stop_token& stop) {
    for (std::size_t turn = 0; !stop.stop_requested(); ++turn) {
      std::filesystem::resize_file(segment, turn * 7'919 % whole.size());
      write_file(segment, whole);
    }
  }};
  for (int turn = 0; turn < 300; ++turn) {
    const Frame reply = client.call(requests::pull("g", "orders", 0, turn % 20));
    if (reply.code != 0) continue;
    for (const Message& message : reply.messages())
      EXPECT_TRUE(message.body == body_of(message.offset));
  }
}

TEST(CutFiles, ASnapshotGoesOnPastALostTimer) {
  const TempDir store;
  BrokerProcess broker{fmt::format(R"(
      transport.remoting.listen = "127.0.0.1:0"
      storage.commitlog = {{ path = "{}", retention_size = "1MiB" }}
      replication.standalone = {{}}
      topics.orders.queues = 1)",
                                   store.path().c_str())};
  RemotingClient client{broker.address("remoting")};
  const std::string body(100'000, 'x');
  const auto first_segment = store.path() / "log/00000000000000000000.log";
  client.send("orders", 0, body, "TIMER_DELAY_SEC\0013600\2");
  for (int i = 0; i < 4; ++i) client.send("orders", 0, body);
  std::filesystem::resize_file(first_segment, 0);

  for (int i = 0; i < 20; ++i) client.send("orders", 0, body);
  EXPECT_TRUE(becomes([&] { return std::filesystem::exists(first_segment); }, false));
  EXPECT_THAT(broker.log(), HasSubstr("the file was cut"));
  EXPECT_EQ(broker.terminate(), 0);
}

}  // namespace
}  // namespace keel::test
