// Every build must open what each release has written.

#include <keel/services/finding.hpp>
#include <keel/services/locking.hpp>
#include <keel/services/offsets.hpp>
#include <keel/services/popping.hpp>

#include "broker/log/recovery.hpp"
#include "reliability/rich_store.hpp"
#include "support/files.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void expect_a_row_in_each_table(const std::filesystem::path& store) {
  PluginRig rig;
  const auto storage =
      must(rig.create<Storage>("storage.commitlog", "path = '" + store.string() + "'"));
  const broker::State s = must(broker::recover(*storage));
  const std::vector sizes{s.counters.size(),
                          s.topics.size(),
                          s.groups.size(),
                          s.queue_ends.size(),
                          s.offsets.size(),
                          s.lost_tails.size(),

                          s.resets.size(),
                          s.locks.size(),
                          s.timers.size(),
                          s.half_messages.size(),
                          s.transaction_checks.size(),
                          s.leases.size(),
                          s.lease_ends.size(),
                          s.request_modes.size(),
                          s.name_settings.size(),
                          s.memo.size(),
                          s.deleted_topics.size()};
  EXPECT_THAT(sizes, testing::Each(testing::Gt(0)));
  EXPECT_EQ(s.memo.begin()->second, "memo");

  const std::vector first_format{s.acknowledged_losses.size()};
  const std::vector second_format{
      s.clock_steps.size(),   s.expired_unread.size(), s.group_activity.size(),
      s.released.size(),      s.pop_filters.size(),    s.redriven.size(),
      s.subscriptions.size(), s.known_readers.size(),  s.member_redirects.size(),
      s.histories.size(),     s.past_filters.size()};
  EXPECT_THAT(s.format.size() == 0 ? first_format : second_format, testing::Each(testing::Gt(0)));
}

void expect_settings_and_positions(TestBroker& broker) {
  EXPECT_EQ(broker->catalog.find_topic("orders"),
            (TopicConfig{
                .read_queues = 2, .write_queues = 2, .attributes = {{"message.type", "MIXED"}}}));
  EXPECT_EQ(broker->catalog.find_topic("gone"), std::nullopt);
  EXPECT_EQ(broker->catalog.find_group("billing"),
            (GroupConfig{.max_retries = 7, .start = GroupStart::first}));
  EXPECT_EQ(broker->assigning.mode("billing", "orders").shared_members, 3);
  EXPECT_EQ(broker.routes().settings().find("section", "key"), "value");
  EXPECT_EQ(broker->offsets.committed("readers", orders), 2);
  EXPECT_THAT(must(broker->locking.lock("readers", "rival", {&orders, 1})), ElementsAre(false));
  const FilterExpression all;
  EXPECT_EQ(
      must(broker.pull({.group = "replayers", .queue = orders, .offset = 1, .filter = &all})).next,
      3);
}

void expect_messages(TestBroker& broker) {
  const std::string large(5'000, 'x');
  EXPECT_EQ(broker->offsets.bounds(orders), (QueueBounds{1, 4}));
  EXPECT_THAT(broker.bodies(orders), ElementsAre("paid", large));
  EXPECT_THAT(broker.bodies(orders, {.text = "t"}), ElementsAre("paid"));
  EXPECT_THAT(broker.bodies({"orders", 1}), ElementsAre("old"));
  EXPECT_THAT(broker.bodies({"%DLQ%readers", 0}), ElementsAre(large));
  Texts found;
  const auto keep = [&](const Message& message) { found.emplace_back(message.body); };
  must(broker->finding.by_key({"orders", "k"}, keep));
  must(broker->popping.pop({.group = "billing", .queue = orders, .invisible_ms = days}, keep));
  EXPECT_THAT(found, ElementsAre("paid", large));

  found.clear();
  broker.rig.advance(hours);
  const auto producer = broker.connect({"producer", {"shop"}, {}});
  broker.advance(0);
  must(broker->popping.pop({.group = "billing", .queue = orders}, keep));
  EXPECT_THAT(found, ElementsAre("paid")) << "its lease has run out";
  EXPECT_THAT(broker.bodies({"%RETRY%readers", 0}), ElementsAre(large));
  ASSERT_EQ(producer->checks.size(), 1);
  const Message& half = producer->checks[0].numbers;
  must(broker->transacting.decide({"shop", half.offset, half.position}, Decision::commit));
  broker.advance(19 * hours);
  EXPECT_THAT(must(broker.pull(orders, 4)).bodies(), ElementsAre("half", "carried"));
}

void expect_all_to_be_served(TestBroker& broker) {
  broker.advance(0);
  expect_settings_and_positions(broker);
  expect_messages(broker);
}

void expect_whole(const std::filesystem::path& store) {
  EXPECT_THAT(must(check_store(store, CheckMode::verify)).flaws, IsEmpty());
  expect_a_row_in_each_table(store);
  TestBroker broker{rich_store_setup(store)};
  expect_all_to_be_served(broker);
  EXPECT_THAT(broker.rig.log(), testing::Not(testing::HasSubstr("damaged")));
}

TEST(StoreFormat, TheFirstVersionOpensWhole) {
  const TempDir copy;
  std::filesystem::copy(format_1_store, copy.path(), std::filesystem::copy_options::recursive);
  expect_whole(copy.path());
}

TEST(StoreFormat, DeletingATopicOfTheFirstVersionFreesItsQuota) {
  const TempDir copy;
  std::filesystem::copy(format_1_store, copy.path(), std::filesystem::copy_options::recursive);
  TestBroker broker{rich_store_setup(copy.path())};
  must(broker->deleting.delete_topic("orders"));
  broker.advance(0);
  EXPECT_EQ(broker->log.read()->half_messages.size(), 0);
  EXPECT_EQ(broker->log.read()->timers.size(), 1) << "the retry is for another topic";
  must(broker->deleting.delete_topic("%RETRY%readers"));
  EXPECT_EQ(broker->log.read()->pending_bytes(), 0);
}

// A step ahead stayed in the first version's store time, while its timers went by the wall clock.
TEST(StoreFormat, ATimerOfTheFirstVersionIsNotEarlyWhenItsStoreTimeIsAhead) {
  const TempDir copy;
  std::filesystem::copy(format_1_store, copy.path(), std::filesystem::copy_options::recursive);
  TestBroker::Setup setup = rich_store_setup(copy.path());
  setup.starts_after = 0;
  TestBroker broker{setup};
  broker.advance((100 * hours) - 1);
  EXPECT_THAT(broker.bodies(orders), testing::Not(testing::Contains("carried")));
  broker.advance(1);
  EXPECT_THAT(broker.bodies(orders), testing::Contains("carried"));
}

TEST(StoreFormat, TheSecondVersionOpensWhole) {
  const TempDir copy;
  std::filesystem::copy(format_1_store.parent_path() / "format-2", copy.path(),
                        std::filesystem::copy_options::recursive);
  expect_whole(copy.path());
}

TEST(StoreFormat, CheckingAStoreDoesNotUpgradeIt) {
  const TempDir copy;
  std::filesystem::copy(format_1_store, copy.path(), std::filesystem::copy_options::recursive);
  must(check_store(copy.path(), CheckMode::verify));
  EXPECT_EQ(read_file(copy.path() / "format"), "keel commitlog 1\n");
}

// The upgrade replaces the format file, and then appends the record that opens an epoch.
TEST(StoreFormat, AnUpgradeSurvivesACrashAtAnyPoint) {
  namespace fs = std::filesystem;
  const TempDir upgraded;
  fs::copy(format_1_store, upgraded.path(), fs::copy_options::recursive);
  TestBroker{rich_store_setup(upgraded.path())}.stop();
  ASSERT_EQ(read_file(upgraded.path() / "format"), "keel commitlog 2\n");

  const fs::path segment = "log/00000000000000001872.log";
  const std::size_t old_bytes = fs::file_size(format_1_store / segment);
  const std::string new_log = read_file(upgraded.path() / segment);
  ASSERT_GT(new_log.size(), old_bytes);
  std::vector<std::size_t> cuts{old_bytes, new_log.size()};
  for (std::size_t kept = old_bytes + 1; kept < new_log.size(); kept += 59) cuts.push_back(kept);
  for (const std::size_t kept : cuts) {
    SCOPED_TRACE(kept);
    const TempDir crashed;
    fs::copy(format_1_store, crashed.path(), fs::copy_options::recursive);
    write_file(crashed.path() / "format", "keel commitlog 2\n");
    write_file(crashed.path() / segment, new_log.substr(0, kept));
    TestBroker broker{rich_store_setup(crashed.path())};
    expect_all_to_be_served(broker);
  }
}

TEST(StoreFormat, StateOfALaterFormatIsRefused) {
  std::string change;
  broker::Change::write(change, decltype(broker::State::format)::number,
                        broker::Change::Operation::put, std::uint8_t{0},
                        broker::FormatVersion{broker::FormatVersion::current + 1});
  EXPECT_TRUE(
      fails(broker::State{}.apply(change), Cause::damaged, "the version of Keel that wrote it"));
}

TEST(StoreFormat, ThisVersionOpensWhole) {
  const TempDir store;
  write_rich_store(store.path());
  if (const char* kept = std::getenv("KEEL_KEEP_STORE")) {
    std::filesystem::copy(store.path(), kept, std::filesystem::copy_options::recursive);
  }
  expect_whole(store.path());
}

}  // namespace
}  // namespace keel::test
