// How sizes, durations and addresses are written.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <span>
#include <string>
#include <string_view>

#include "common/units.hpp"

namespace keel::kernel {

struct Address {
  /// An IPv6 address comes without its brackets.
  std::string host;
  std::uint16_t port = 0;
};

/// Reads "host:port" or "[::1]:port". The error is a sentence that says what to write instead.
Result<Address> parse_address(std::string_view text);

}  // namespace keel::kernel
