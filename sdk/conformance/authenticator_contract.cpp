// What every authenticator promises.

#include <future>
#include <keel/conformance/authenticator.hpp>
#include <tuple>
#include <vector>

#include "fenced_text.hpp"

namespace keel::conformance {
namespace {

constexpr const char* stranger = "keel-check-unknown-user";
constexpr const char* needs_a_user = "name a user that it knows, with --user";

UserRecord known_user(const AuthenticatorDriver& authenticator, const std::string& name) {
  Result<std::optional<UserRecord>> found = authenticator.find(name);
  if (!found) throw std::runtime_error("find fails for " + name + ": " + found.error().message);
  if (std::optional<UserRecord>& user = *found) return std::move(*user);
  throw std::runtime_error("find does not know " + name + ". Give --user a name that it knows.");
}

/// Names that would mean something else in a pattern, a query, a path or a format.
std::vector<std::string> odd_names(const std::string& user) {
  return {
      "*",    "%",    user + "*", user + "' OR '1'='1", user + ")(cn=*", "./" + user, user + "#x",
      "%s%n", "欧洲", "\xff",     std::string(128, 'x')};
}

TEST_P(AuthenticatorConformance, StartsWithItsSettings) {
  if (const Result<AuthenticatorDriver> created = GetParam().create(); !created)
    FAIL() << "create fails: " << created.error().message << " Give its settings with --set.";
}

// After a failure the broker denies the login, and asks no later authenticator.
TEST_P(AuthenticatorConformance, AnswersForAnUnknownNameWithoutFailing) {
  if (const auto found = value_of(GetParam().create()).find(stranger); !found)
    FAIL() << "find fails for " << stranger << ": " << found.error().message;
}

TEST_P(AuthenticatorConformance, DescribesAUserThatItKnows) {
  const auto& [create, name, is_address] = GetParam();
  if (name.empty()) GTEST_SKIP() << needs_a_user;
  const UserRecord user = known_user(value_of(create()), name);
  for (const std::string& address : user.addresses) {
    if (!is_address(address))
      FAIL() << '"' << address << "\" is no address. Write it as in 10.0.0.0/8.";
  }
}

// Otherwise a client would lose its login on another node, and each time the cache is refreshed.
TEST_P(AuthenticatorConformance, GivesTheSameSecretEachTime) {
  const auto& [create, name, is_address] = GetParam();
  if (name.empty()) GTEST_SKIP() << needs_a_user;
  const AuthenticatorDriver authenticator = value_of(create());
  const std::string secret = known_user(authenticator, name).secret;
  std::ignore = authenticator.find(stranger);
  if (known_user(authenticator, name).secret != secret) FAIL() << "a second call gives another";
  if (known_user(value_of(create()), name).secret != secret)
    FAIL() << "a second instance gives another";
}

TEST_P(AuthenticatorConformance, TakesANameLiterally) {
  const auto& [create, name, is_address] = GetParam();
  if (name.empty()) GTEST_SKIP() << needs_a_user;
  const AuthenticatorDriver authenticator = value_of(create());
  const std::string secret = known_user(authenticator, name).secret;
  for (const std::string& odd : odd_names(name)) {
    const std::optional<UserRecord> found = [&] {
      const auto outcome = authenticator.find(odd);
      return outcome ? *outcome : std::nullopt;
    }();
    if (found && found->secret == secret)
      FAIL() << "find gives the secret of " << name << " for the name " << odd;
  }
}

// A name has no zero at its end, and is gone after the call.
TEST_P(AuthenticatorConformance, ReadsANameOnlyWithinItsBoundsAndItsCall) {
  const AuthenticatorDriver authenticator = value_of(GetParam().create());
  const std::string user = GetParam().user.empty() ? stranger : GetParam().user;
  std::vector<std::string> names = odd_names(user);
  names.insert(names.end(), {user, stranger, user});
  for (const std::string& name : names) std::ignore = authenticator.find(FencedText{name}.view());
}

TEST_P(AuthenticatorConformance, InstancesRunSideBySide) {
  const AuthenticatorSubject& subject = GetParam();
  std::vector<AuthenticatorDriver> instances;
  while (instances.size() < 4) instances.push_back(value_of(subject.create()));
  std::vector<std::future<void>> threads;
  threads.reserve(instances.size());
  for (const AuthenticatorDriver& instance : instances) {
    threads.push_back(std::async(std::launch::async, [&] {
      for (int round = 0; round < 5; ++round) {
        value_of(instance.find(stranger));
        if (!subject.user.empty()) known_user(instance, subject.user);
      }
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace
}  // namespace keel::conformance
