#include "core/broker/test_broker.hpp"

namespace keel::test {
namespace {

/// Makes them until one is refused, and returns how many there were room for.
int count_until_refused(FunctionRef<Status(const std::string&)> make, std::string_view limit) {
  for (int made = 0;; ++made) {
    if (const Status status = make("n" + std::to_string(made)); !status) {
      EXPECT_TRUE(fails(status, Cause::limit_reached, limit));
      return made;
    }
  }
}

TEST(Limits, TopicsAndGroupsPastThemAreRefusedAndAFullBrokerRecovers) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "it takes minutes under a sanitizer";
#endif
  TestBroker broker{{}};
  auto& catalog = broker->catalog;
  const auto topic = [&](const std::string& name) { return catalog.put_topic(name, {}); };
  const auto group = [&](const std::string& name) { return catalog.put_group(name, {}); };
  must(broker->catalog.put_group("readers", {}));
  EXPECT_GT(count_until_refused(topic, "at most 250000"), 249'990);
  EXPECT_GT(count_until_refused(group, "at most 100000"), 99'990);

  broker.stop();
  std::filesystem::remove(broker.directory.path() / "synced");  // As after a power cut.
  broker.start();
  const Receipt served = must(broker.send(orders, "still served"));
  must(broker.retry({.group = "n0", .position = served.position, .delay_level = -1}));
  EXPECT_TRUE(broker->catalog.find_topic("%RETRY%n0"));
  EXPECT_THAT(broker.bodies({"%DLQ%n0", 0}), testing::ElementsAre("still served"));
}

}  // namespace
}  // namespace keel::test
