#pragma once

#include <keel/host.hpp>
#include <keel/result.hpp>
#include <optional>
#include <string>

namespace keel::security {

/// Both are PEM.
struct Certificate {
  std::string chain;
  std::string key;
};

inline constexpr keel_setting private_key_setting{"private_key", KEEL_SETTING_TEXT, nullptr,
                                                  "A PEM file with that certificate's key."};

/// From a plugin's settings "certificate" and "private_key". Nothing if neither is set.
Result<std::optional<Certificate>> configured_certificate(Host host);

/// For "localhost".
Result<Certificate> self_signed_certificate();

}  // namespace keel::security
