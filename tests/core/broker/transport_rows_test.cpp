// What the broker offers to a transport for another protocol.

#include "replica_pair.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;

Texts listed(const TestBroker& broker, std::string_view table, std::string_view first = "",
             std::size_t count = 10) {
  Texts rows;
  for (const Row& row : broker->rows.list(table, first, count))
    rows.push_back(row.key + "=" + row.value);
  return rows;
}

TEST(TransportRows, OutliveRetentionARestartAndAFailover) {
  ReplicaPair pair;
  for (const Row& row : {Row{"b", "1"}, {"a", "2"}, {"c", "3"}, {"b", "4"}, {"c", ""}})
    must(pair.leader->rows.put("mqtt", row));
  must(pair.leader->rows.put("mqtt2", {"a", "other"}));
  for (int day = 0; day < 5; ++day) pair.advance(1 * days);
  pair.follower.restart();
  pair.fail_over();
  EXPECT_THAT(listed(pair.follower, "mqtt"), ElementsAre("a=2", "b=4"));
  EXPECT_THAT(listed(pair.follower, "mqtt", "b"), ElementsAre("b=4"));
  EXPECT_THAT(listed(pair.follower, "mqtt", "", 1), ElementsAre("a=2"));
}

TEST(TransportRows, OneThatIsTooLargeIsRefused) {
  const TestBroker broker{{}};
  EXPECT_TRUE(fails(broker->rows.put("t", {"k", std::string(max_row_value_bytes + 1, 'x')}),
                    Cause::invalid_argument, "Store less"));
}

TEST(ReadWithoutAGroup, GivesAStretchAndRecordsNothing) {
  TestBroker broker{{}};
  broker.fill(5);
  const Position end = broker.storage().bounds().end;
  const QueueStretch some = must(broker->finding.read(orders, 1, 3));
  EXPECT_EQ(some.messages.size(), 3);
  EXPECT_EQ(must(broker->finding.read(orders, some.next, 3)).messages.at(0).numbers.offset, 4);
  EXPECT_EQ(must(broker->finding.read(orders, 5, 3)).next, 5);
  EXPECT_FALSE(broker->finding.read({"none", 0}, 0, 1).ok());
  EXPECT_EQ(broker.storage().bounds().end, end);
}

}  // namespace
}  // namespace keel::test
