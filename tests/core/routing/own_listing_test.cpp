#include "routing/own_listing.hpp"

#include <gmock/gmock.h>

#include "routing/request_gate.hpp"
#include "support/plugin_rig.hpp"

namespace keel::test {
namespace {

struct Listing : testing::Test {
  void report(const std::string& name_server, const Status& outcome) {
    listing.report(name_server, outcome, /*is_named_master=*/true);
  }

  const Error taken{Cause::busy, "another master is listed"};
  const Error silent{Cause::unavailable, "no answer"};
  PluginRig rig;
  routing::OwnListing listing{rig.host(std::span<const keel_setting>{}), 2};
};

TEST_F(Listing, TheFirstNameServerThatAnswersDecides) {
  report("a:1", {});
  report("b:1", taken);
  EXPECT_TRUE(listing.may_serve());
  report("a:1", silent);
  EXPECT_FALSE(listing.may_serve());
  report("b:1", {});
  EXPECT_TRUE(listing.may_serve());
}

TEST_F(Listing, AMasterThatHasMetALivingOneStaysOutWhenThatRestarts) {
  report("a:1", taken);
  report("a:1", Error{Cause::too_late, "another master is running"});
  report("a:1", {});
  EXPECT_TRUE(listing.is_superseded());
  EXPECT_THAT(listing.may_serve().error().message, testing::HasSubstr("until it is restarted"));
}

TEST(RequestGate, RequestsWaitUntilTheLastHoldEnds) {
  routing::RequestGate gate;
  std::array holds{gate.hold(), gate.hold()};
  bool has_gone_on = false;
  gate.after_hold([&] { has_gone_on = true; });
  holds[0] = nullptr;
  EXPECT_EQ(gate.admit(), nullptr);
  EXPECT_FALSE(has_gone_on);
  holds[1] = nullptr;
  EXPECT_NE(gate.admit(), nullptr);
  EXPECT_TRUE(has_gone_on);
}

}  // namespace
}  // namespace keel::test
