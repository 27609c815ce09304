// What filters are told, calling them from SQL92, and binding a group to one.

#include <keel/client/simple_consumer.hpp>

#include "extending/fixture.hpp"

namespace keel::test {
namespace {

using client::Filter;

struct FilterContext : ::testing::Test {
  FilterContext() {
    for (const char* region : {"eu", "us"}) {
      for (const char* tag : {"paid", "lost"}) {
        broker.send({.topic = "orders",
                     .body = fmt::format("{} {}", region, tag),
                     .tag = tag,
                     .properties = {{"r", region}}});
      }
    }
  }

  Texts selected(const std::string& sql) const {
    return bodies(broker.read("orders", Filter::sql(sql)));
  }

  Texts pulled(const std::string& group, const Request& request) const {
    return RemotingClient{broker.address("remoting")}
        .call(request.with("consumerGroup", group))
        .bodies();
  }

  TestBroker broker{{"topics.orders.queues=1", "filter.context.library=" + sample("filter_context"),
                     "groups.europe.filter=\"r = 'eu'\"",
                     "groups.second.filter=\"context: second 0 1\""}};
};

TEST_F(FilterContext, AFilterKnowsTheGroupThePlaceTheAttemptAndTheProperties) {
  const Request pull = requests::pull("", "orders", 0, 0)
                           .with("expressionType", "SQL92")
                           .with("subscription", "context: g 0 2 1 r=us");
  EXPECT_THAT(pulled("g", pull), ElementsAre("us paid"));
  EXPECT_THAT(pulled("other", pull), ElementsAre());

  auto popper = must(client::SimpleConsumer::create(
      {broker.connection(), "p", "orders", Filter::sql("context: p 0 3 1"), true}));
  EXPECT_EQ(must(popper.receive(4, 1h, 10s)).at(0).body, "us lost");
}

TEST_F(FilterContext, SqlCallsOtherFiltersAsFunctions) {
  EXPECT_THAT(selected("r = 'eu' AND regex('TAGS ~ ^p')"), ElementsAre("eu paid"));
  EXPECT_THAT(selected("NOT tag ( 'paid' ) AND NOT (r IN ('eu'))"), ElementsAre("us lost"));
  EXPECT_THAT(selected("r = 'regex(''x'')' OR regex('r ~ ^u|it''s') -- tag('x')"),
              ElementsAre("us paid", "us lost"));
  EXPECT_THAT(selected("context('TOOLS_CONSUMER 9') OR sql92('r = ''eu'' AND tag(''lost'')')"),
              ElementsAre("eu lost"));
}

TEST_F(FilterContext, ACallThatCannotBeMadeIsRefusedWithItsCause) {
  const auto is_refused = [](const char* cause) {
    return ::testing::ThrowsMessage<std::runtime_error>(HasSubstr(cause));
  };
  EXPECT_THAT([&] { selected("r = 'eu' AND geo('1 2')"); }, is_refused("[filter.geo]"));
  EXPECT_THAT([&] { selected("regex('r ~ (')"); }, is_refused("regex"));
  EXPECT_THAT([&] { selected("tag('é') b"); }, is_refused("at character 10"));
  std::string many = "TRUE";
  for (int i = 0; i < 17; ++i) many += " OR tag('a')";
  EXPECT_THAT([&] { selected(many); }, is_refused("more than 16"));
}

TEST_F(FilterContext, AnUnchangedClientGetsOnlyWhatItsGroupsFilterSelectsToo) {
  const Request pull = requests::pull("", "orders", 0, 0);
  EXPECT_THAT(pulled("europe", pull), ElementsAre("eu paid", "eu lost"));
  EXPECT_THAT(pulled("europe", pull.with("subscription", "lost")), ElementsAre("eu lost"));
  EXPECT_THAT(pulled("second", pull), ElementsAre("eu lost"));

  auto popper = must(client::SimpleConsumer::create(
      {broker.connection(), "europe", "orders", Filter::tags("paid"), true}));
  const auto popped = must(popper.receive(4, 1h, 10s));
  ASSERT_EQ(popped.size(), 1U);
  EXPECT_EQ(popped[0].body, "eu paid");
}

TEST_F(FilterContext, APushConsumerOfABoundGroupFinishesAndExplainSaysWhy) {
  std::atomic<int> deliveries = 0;
  const auto consumer = must(client::PushConsumer::start({.connection = broker.connection(),
                                                          .group = "europe",
                                                          .subscriptions = {{"orders", {}}},
                                                          .start = client::Start::first(),
                                                          .flow = {.commit_interval = 50ms}},
                                                         [&](auto /*messages*/) {
                                                           ++deliveries;
                                                           return client::Outcome::done;
                                                         }));
  const Shell shell{broker.address("nameserver")};
  EXPECT_TRUE(becomes([&] { return deliveries.load(); }, 2));
  const std::string id = broker.read("orders").at(2).id;
  EXPECT_TRUE(becomes([&] { return shell.keel({"message", "explain", id, "--topic", "orders"}); },
                      ::testing::ContainsRegex("europe.*filtered out")));
}

TEST_F(FilterContext, ExplainTellsAFilterWhichGroupItJudgesFor) {
  pulled("second", requests::pull("", "orders", 0, 0));
  RemotingClient{broker.address("remoting")}.commit("second", "orders", 0, 4);
  EXPECT_THAT(Shell{broker.address("nameserver")}.keel(
                  {"message", "explain", broker.read("orders").at(1).id}),
              ::testing::ContainsRegex("second +consumed"));
}

TEST_F(FilterContext, ABoundGroupShowsItsFilterAndCannotBeMadeALiteGroup) {
  const Shell shell{broker.address("nameserver")};
  shell.keel({"group", "set", "europe", "--max-retries", "3"});
  EXPECT_EQ(shell.report({"group", "describe", "europe"})["settings"][0]["filter"], "r = 'eu'");
  shell.keel({"topic", "create", "chats", "--message-type", "lite"});
  EXPECT_TRUE(
      shell.exits(1, {"group", "set", "europe", "--lite-parent", "chats"}, "both a filter"));
}

TEST(BoundFilter, OneThatDoesNotCompileStopsTheStart) {
  EXPECT_THAT([] { const TestBroker broker{{"groups.g.filter=\"geo('1')\""}}; },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("filter of [groups.g]")));
}

}  // namespace
}  // namespace keel::test
