#pragma once

#include <cstdint>

namespace keel {

/// What a storage that is made for tests does wrong on purpose. A send is any append of messages.
struct Faults {
  // Each is a percentage of the calls.
  std::int32_t send_errors = 0;
  std::int32_t full_disk = 0;
  std::int32_t read_errors = 0;

  std::int32_t send_delay_ms = 0;
  std::int32_t read_delay_ms = 0;

  static constexpr std::int32_t max_delay_ms = 60'000;
};

}  // namespace keel
