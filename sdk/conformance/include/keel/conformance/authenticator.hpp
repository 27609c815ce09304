// Checks an authenticator against <keel/authenticator.h>.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <keel/conformance/authenticator_driver.hpp>

namespace keel::conformance {

struct AuthenticatorSubject {
  /// Gives a new instance on each call, always with the same settings.
  std::function<Result<AuthenticatorDriver>()> create;
  /// One that it knows. If it is empty, the rules that need one are skipped.
  std::string user;
  /// Whether a broker can read this entry of a user's `addresses`.
  std::function<bool(std::string_view)> is_address;
};

class AuthenticatorConformance : public testing::TestWithParam<AuthenticatorSubject> {};

}  // namespace keel::conformance
