// Routes from outside name servers. Each test plays the transport that calls them.

#include <gmock/gmock.h>

#include <memory>

#include "routing/route_table.hpp"
#include "support/plugin_rig.hpp"
#include "support/results.hpp"

namespace keel::test {
namespace {

using routing::Route;
using routing::RouteCache;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

RoutePart part(std::string name, std::string address, std::int64_t id = 0) {
  return {{{std::move(name), "c"}, {{id, std::move(address)}}}, 4, 4, 6};
}

/// As in "a/0=a:1 b/0=b:1".
std::string spell(const Result<Route>& route) {
  if (!route) return "error: " + route.error().message;
  std::string text;
  for (const RoutePart& each : *route) {
    for (const auto& [id, address] : each.brokers.addresses) {
      if (!text.empty()) text += ' ';
      text += each.brokers.identity.name + '/' + std::to_string(id) + '=' + address;
    }
  }
  return text;
}

struct OutsideRoutes : testing::Test {
  PluginRig rig;
  routing::RouteTable table{rig.host(std::span<const keel_setting>{}), {"ns0:1", "ns1:1"}};
  Uplinks& uplinks = table.uplinks();
  const Error down{Cause::unavailable, "it is down"};

  /// Reads "waiting" until it is answered.
  std::shared_ptr<std::string> find(const std::string& topic = "t") {
    auto answer = std::make_shared<std::string>("waiting");
    table.find_route(topic, [answer](const Result<Route>& route) { *answer = spell(route); });
    return answer;
  }

  void hear(std::size_t server, const Route& route) { uplinks.report(server, "t", route); }

  void add_own_broker() {
    table.add_own_broker({"own", "c"});
    table.put_own_topic("t", {});
    table.announce("own:1");
  }
};

TEST_F(OutsideRoutes, TheFirstAnswerEndsTheWaitAndIsKept) {
  const auto first = find();
  EXPECT_EQ(*first, "waiting");
  EXPECT_THAT(uplinks.await_new_topics(1, {}, {}), ElementsAre("t"));

  hear(1, {part("a", "a:1")});

  EXPECT_EQ(*first, "a/0=a:1");
  EXPECT_EQ(*find(), "a/0=a:1");
  EXPECT_THAT(uplinks.await_new_topics(1, {}, {}), IsEmpty());
  EXPECT_THAT(uplinks.await_new_topics(0, {}, {}), ElementsAre("t"));
}

TEST_F(OutsideRoutes, OneNameServerThatKnowsOutweighsOneThatDoesNot) {
  const auto answer = find();
  hear(0, {});
  hear(1, {part("a", "a:1")});
  EXPECT_EQ(*answer, "a/0=a:1");
}

TEST_F(OutsideRoutes, AnUnknownTopicDoesNotWaitForAStalledNameServerAndIsNotKept) {
  const auto answer = find();
  hear(0, {});
  EXPECT_EQ(*answer, "waiting");
  hear(0, {});
  EXPECT_EQ(*answer, "");
  EXPECT_EQ(*find(), "waiting");
}

TEST_F(OutsideRoutes, WithAllNameServersDownOnlyKnownRoutesAreGiven) {
  const auto answer = find();
  uplinks.report(0, "t", down);
  EXPECT_EQ(*answer, "waiting");
  uplinks.report(1, "t", down);
  EXPECT_THAT(*answer, testing::HasSubstr("it is down. Check broker.nameservers"));
  EXPECT_EQ(*find(), *answer);

  hear(1, {part("a", "a:1")});
  rig.advance(60'000);
  uplinks.report(0, "t", down);
  uplinks.report(1, "t", down);
  EXPECT_EQ(*find(), "a/0=a:1");
}

TEST_F(OutsideRoutes, ARestartedNameServerIsGivenTimeToHearFromEveryBroker) {
  find();
  hear(0, {part("a", "a:1"), part("b", "b:1")});
  rig.advance(60'000);
  hear(0, {part("a", "a:1")});
  EXPECT_EQ(*find(), "a/0=a:1 b/0=b:1");

  rig.advance(RouteCache::grace_ms + 1);
  hear(0, {part("a", "a:1")});
  EXPECT_EQ(*find(), "a/0=a:1");
}

TEST_F(OutsideRoutes, WhereNameServersDisagreeAMasterWinsAndThenTheFirstThatAnswers) {
  find();
  hear(0, {part("a", "slave:1", 1)});
  hear(1, {part("a", "old:1")});
  EXPECT_EQ(*find(), "a/0=old:1");
  hear(0, {part("a", "new:1")});
  hear(1, {part("a", "old:1")});
  EXPECT_EQ(*find(), "a/0=new:1");

  rig.advance(RouteCache::grace_ms + 1);
  hear(1, {part("a", "newer:1")});
  EXPECT_EQ(*find(), "a/0=newer:1");
}

TEST_F(OutsideRoutes, TheOwnBrokerAloneIsNeverTakenForTheWholeRoute) {
  add_own_broker();
  EXPECT_FALSE(table.whole_route("t"));
  uplinks.report(0, "t", down);
  uplinks.report(1, "t", down);
  EXPECT_FALSE(table.whole_route("t"));
  EXPECT_THAT(*find(), testing::HasSubstr("no name server answers"));

  hear(0, {part("a", "a:1")});
  EXPECT_EQ(spell(table.whole_route("t").value_or(Route{})), "a/0=a:1 own/0=own:1");
  EXPECT_EQ(spell(table.route("t")), "own/0=own:1");
}

TEST_F(OutsideRoutes, TheOwnRoleIsNewerThanWhatTheNameServersSay) {
  add_own_broker();
  find();
  hear(0, {part("own", "own:1")});
  table.set_own_role(std::nullopt);
  EXPECT_EQ(*find(), "");

  table.set_own_role(OwnRole{2, 5});
  hear(0, {part("own", "leader:1")});
  EXPECT_EQ(*find(), "own/0=leader:1 own/2=own:1");
  table.set_own_role(OwnRole{0, 6});
  EXPECT_EQ(*find(), "own/0=own:1");
}

TEST_F(OutsideRoutes, TheCacheIsBoundedAndForgetsWhatIsNotUsed) {
  const auto waiting = find();
  for (std::size_t i = 0; i <= RouteCache::max_topics; ++i) table.whole_route(std::to_string(i));
  EXPECT_THAT(uplinks.watched_topics(), SizeIs(RouteCache::max_topics));

  rig.advance(RouteCache::longest_idle_ms + 1);
  EXPECT_THAT(uplinks.watched_topics(), ElementsAre("t"));
  hear(0, {part("a", "a:1")});
  EXPECT_EQ(*waiting, "a/0=a:1");
}

TEST_F(OutsideRoutes, ClosingAnswersWhoeverWaits) {
  const auto answer = find();
  table.close();
  EXPECT_THAT(*answer, testing::HasSubstr("stopping"));
  EXPECT_EQ(*find(), *answer);
}

}  // namespace
}  // namespace keel::test
