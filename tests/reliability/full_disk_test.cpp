#include <fmt/core.h>

#include <fstream>
#include <keel/services/offsets.hpp>
#include <keel/services/popping.hpp>

#include "core/broker/with_archive.hpp"
#include "support/becomes.hpp"
#include "support/keel_process.hpp"

namespace keel::test {
namespace {

/// A real file system of 12 MiB. A child mounts it in a namespace of its own, which needs no root.
class FullDisk : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (holder_.read_line().empty()) GTEST_SKIP() << "no user namespace: " << holder_.errors();
    broker.emplace(TestBroker::Setup{
        .storage_settings =
            fmt::format("flush = '{}'\nreserve = '2MiB'\nsegment_size = '1MiB'", GetParam()),
        .groups = {{"readers", ""}, {"poppers", "start = 'first'"}},
        .store = disk / "store"});
  }

  /// As another program would, to the last byte.
  void fill_disk() const {
    std::ofstream file{disk / "filler", std::ios::app};
    while (file << std::string(4096, 'x') << std::flush) {
    }
  }

  void send_until_refused() {
    while (true) {
      const std::string body = std::to_string(sent.size()) + std::string(20'000, '.');
      if (const auto receipt = broker->send(orders, body); !receipt) {
        EXPECT_TRUE(fails(receipt, Cause::no_space, "Free some"));
        return;
      }
      sent.push_back(body);
    }
  }

  void expect_consumers_to_go_on(std::string_view popping_group) {
    EXPECT_TRUE(broker->bodies(orders) == sent);
    for (QueueOffset next = 1; next <= std::ssize(sent); ++next) {
      must((*broker)->offsets.commit("readers", orders, next));
      LeaseId lease;
      const PopRequest one{
          .group = popping_group, .queue = orders, .max_messages = 1, .from_first = true};
      lease.taken_at = must((*broker)->popping.pop(one, [&](const Message& message) {
                         lease.offset = message.offset;
                       })).taken_at;
      ASSERT_EQ(must((*broker)->leases.ack(popping_group, "orders", {&lease, 1})).at(0),
                LeaseState::current);
    }
  }

 private:
  TempDir mount_point_;
  KeelProcess holder_{
      {"--user", "--map-root-user", "--mount", "sh", "-c",
       "mount -t tmpfs -o size=12m tmpfs \"$0\" && echo mounted && exec sleep infinity",
       mount_point_.path()},
      "/",
      {},
      "/usr/bin/unshare"};

 protected:
  const std::filesystem::path disk =
      fmt::format("/proc/{}/root{}", holder_.pid(), mount_point_.path().c_str());
  std::optional<TestBroker> broker;
  Texts sent;
};

INSTANTIATE_TEST_SUITE_P(, FullDisk, testing::Values("async", "sync"), OnEachStorage::name);

TEST_P(FullDisk, SendsAreRefusedAndNothingIsDeletedUntilRetentionMakesRoom) {
  send_until_refused();
  EXPECT_GT(sent.size(), 300);
  broker->advance(71 * hours);
  broker->settle();
  broker->restart();
  send_until_refused();
  expect_consumers_to_go_on("poppers");

  broker->advance(11 * hours);
  broker->settle();
  EXPECT_TRUE(becomes([&] { return broker->send(orders, sent.back()).ok(); }, true));
}

TEST_P(FullDisk, WithTheArchiveDownTheLogGrowsToTheReserveAndTheRefusalNamesTheArchive) {
  const auto archive = std::make_shared<TestArchive>();
  broker->setup.archive = archive;
  broker->setup.broker = "archive_object_size = '1MiB'";
  broker->setup.storage_settings += "\nretention_size = '2MiB'";
  broker->setup.topics["orders"] = "retention = 'forever'";
  archive->is_down = true;
  broker->restart();
  Result<Receipt> outcome = Receipt{};
  while (
      (outcome = broker->send(orders, sent.emplace_back(fmt::format("{:<100000}", sent.size()))))) {
    broker->settle();
  }
  sent.pop_back();
  EXPECT_TRUE(fails(outcome, Cause::no_space, archive->traits().location));
  EXPECT_GT(sent.size(), 60);
  expect_consumers_to_go_on("poppers");

  archive->is_down = false;
  pass_time(*broker, 1 * minutes);
  sent.emplace_back(100'000, 'x');
  EXPECT_TRUE(becomes([&] { return broker->send(orders, sent.back()).ok(); }, true));
  EXPECT_TRUE(broker->bodies(orders) == sent);
}

TEST_P(FullDisk, ConsumersGoOnWhenAnotherProgramTakesTheReserveToo) {
  for (int i = 0; i < 100; ++i) must(broker->send(orders, sent.emplace_back(20'000, 'x')));
  fill_disk();
  send_until_refused();
  expect_consumers_to_go_on("poppers");
  fill_disk();
  broker->restart();
  expect_consumers_to_go_on("latecomers");

  std::filesystem::remove(disk / "filler");
  must(broker->send(orders, sent.emplace_back("resumed")));
  broker->restart();
  EXPECT_TRUE(broker->bodies(orders) == sent);
}

}  // namespace
}  // namespace keel::test
