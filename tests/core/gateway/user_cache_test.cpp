// How long a node trusts what an authenticator has told it.

#include "access/user_cache.hpp"

#include <gmock/gmock.h>

#include "access/users.hpp"
#include "support/plugin_rig.hpp"

namespace keel::test {
namespace {

using access::UserCache;

struct CachedUsers : testing::Test {
  void answer_all(bool is_known) {
    const auto user = is_known ? std::make_shared<const User>(User{.name = "ann"}) : nullptr;
    for (const auto& done : std::exchange(asked, {})) done({user, is_known ? 30'000 : 1'000});
  }

  bool has_ann() {
    const auto found = cache.find("ann");
    return found && *found != nullptr;
  }

  PluginRig rig;
  std::vector<std::function<void(UserCache::Answer)>> asked;
  UserCache cache{
      rig.host(std::span<const keel_setting>{}),
      [this](const std::string& /*name*/, auto done) { asked.push_back(std::move(done)); }};
};

TEST_F(CachedUsers, ManyLoginsShareOneLookUp) {
  int resumed = 0;
  for (int login = 0; login < 3; ++login) cache.look_up("ann", [&] { ++resumed; });
  EXPECT_EQ(asked.size(), 1);
  EXPECT_FALSE(has_ann());
  answer_all(true);
  EXPECT_EQ(resumed, 3);
  rig.advance(29'999);
  EXPECT_FALSE(cache.must_look_up("ann"));
  rig.advance(1);
  EXPECT_TRUE(cache.must_look_up("ann"));
}

TEST_F(CachedUsers, AUserInUseIsLookedUpAgainInTimeAndLosesItsRightsIfNoAnswerComes) {
  cache.look_up("ann", [] {});
  answer_all(true);
  ASSERT_TRUE(has_ann());
  rig.advance(15'000);
  cache.refresh();
  EXPECT_EQ(asked.size(), 1);
  EXPECT_TRUE(has_ann());
  rig.advance(18'000);
  EXPECT_FALSE(has_ann());
  answer_all(true);
  EXPECT_TRUE(has_ann());
}

TEST_F(CachedUsers, AFloodOfNamesIsRefusedAndThenForgotten) {
  for (int i = 0; i < 2'000; ++i) cache.look_up(std::to_string(i), [] {});
  EXPECT_EQ(asked.size(), 1'024);
  EXPECT_THAT(cache.find("ann").error().message, testing::HasSubstr("too many users"));
  answer_all(false);
  rig.advance(4'000);
  cache.refresh();
  EXPECT_TRUE(asked.empty());
  EXPECT_TRUE(cache.must_look_up("ann"));
}

}  // namespace
}  // namespace keel::test
