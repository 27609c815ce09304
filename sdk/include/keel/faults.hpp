#pragma once

#include <cstdint>
#include <string>

namespace keel {

/// What a storage that is made for tests does wrong on purpose. A send is any append of messages.
struct Faults {
  // Each is a percentage of the calls.
  std::int32_t send_errors = 0;
  std::int32_t full_disk = 0;
  std::int32_t read_errors = 0;

  std::int32_t send_delay_ms = 0;
  std::int32_t read_delay_ms = 0;

  /// A percentage of the syncs. As on a real disk, the broker stores nothing more after one fails.
  std::int32_t sync_errors = 0;
  /// A percentage of the messages. They are stored, but their producer gets an error.
  std::int32_t lost_answers = 0;

  /// If it is set, only the calls that concern this topic are affected.
  std::string topic = {};
  /// If it is above zero, only the call with this number is. Each kind of call counts from 1.
  std::int32_t nth = 0;

  static constexpr std::int32_t max_delay_ms = 60'000;
};

}  // namespace keel
