// Reading what the kernel no longer has in memory.

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>
#include <optional>

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

class ColdBacklog : public testing::Test {
 protected:
  void SetUp() override {
    struct statfs disk{};
    ASSERT_EQ(statfs(store_.path().c_str(), &disk), 0);
    if (disk.f_type == TMPFS_MAGIC) GTEST_SKIP() << "a tmpfs is never cold";

    start();
    // A start reads the head of the log, and the kernel what lies near it.
    for (int i = 0; i < 8; ++i) client->send("filler", 0, std::string(1 << 20, '.'));
    for (int i = 0; i < 2'000; ++i) {
      sent.push_back(std::to_string(i) + std::string(10'000, '.'));
      client->send("old", 0, sent.back());
    }
    ASSERT_EQ(broker_->terminate(), 0);
    for (const auto& file : std::filesystem::directory_iterator{store_.path() / "log"}) {
      const int descriptor = open(file.path().c_str(), O_RDONLY);
      ASSERT_EQ(posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED), 0);
      close(descriptor);
    }
    start();
  }

  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_TRUE(received == sent);
    EXPECT_THAT(fetch(broker_->address("http") + "/metrics").text,
                testing::ContainsRegex("\nkeel_cold_reads_total[^ ]* [1-9]"));
  }

  void receive_all(FunctionRef<Request()> next_request) {
    while (received.size() < sent.size()) {
      std::ranges::move(client->call_ok(next_request()).bodies(), std::back_inserter(received));
    }
  }

  Request next_pull() const { return requests::pull("g", "old", 0, std::ssize(received)); }

  std::vector<std::string> sent;
  std::vector<std::string> received;
  std::optional<RemotingClient> client;

 private:
  void start() {
    broker_.emplace(fmt::format(R"(
        [storage.commitlog]
        path = "{}"
        checkpoint_size = "24MiB"  # One run, which a start checks: only the log is cold.
        [replication.standalone]
        [filter.tag]
        [topics.old]
        queues = 1
        [transport.http]
        listen = "127.0.0.1:0"
        [transport.remoting]
        listen = "127.0.0.1:0"
        nameserver_listen = "127.0.0.1:0")",
                                store_.path().string()));
    client.emplace(broker_->address("remoting"));
  }

  TempDir store_;
  std::optional<BrokerProcess> broker_;
};

TEST_F(ColdBacklog, IsFetchedForAPullThatMayNotBeHeld) {
  receive_all([&] { return next_pull(); });
}

TEST_F(ColdBacklog, IsFetchedForALongPoll) {
  receive_all(
      [&] { return next_pull().with("sysFlag", "6").with("suspendTimeoutMillis", "99000"); });
}

Request pop_within(std::string_view poll_ms) {
  return {remoting::RequestCode::pop,
          {{"consumerGroup", "g"},
           {"topic", "old"},
           {"queueId", "-1"},
           {"maxMsgNums", "32"},
           {"initMode", "0"},
           {"invisibleTime", "600000"},
           {"pollTime", std::string{poll_ms}}}};
}

TEST_F(ColdBacklog, IsFetchedForAPop) {
  receive_all([] { return pop_within("99000"); });
}

TEST_F(ColdBacklog, IsFetchedForAPopThatIsNoLongPoll) {
  receive_all([] { return pop_within("0"); });
}

TEST_F(ColdBacklog, IsFetchedForAPopWhosePollEndsFirst) {
  receive_all([] { return pop_within("1"); });
}

}  // namespace
}  // namespace keel::test
