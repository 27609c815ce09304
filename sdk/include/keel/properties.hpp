// A message's properties, kept as RocketMQ keeps them: name 0x01 value 0x02, repeated.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace keel {

namespace property {
inline constexpr std::string_view tag = "TAGS";
inline constexpr std::string_view keys = "KEYS";
inline constexpr std::string_view unique_key = "UNIQ_KEY";
inline constexpr std::string_view message_group = "__SHARDINGKEY";
inline constexpr std::string_view lite_topic = "__LITE_TOPIC";
inline constexpr std::string_view delay_level = "DELAY";
inline constexpr std::string_view delay_seconds = "TIMER_DELAY_SEC";
inline constexpr std::string_view delay_ms = "TIMER_DELAY_MS";
inline constexpr std::string_view deliver_at = "TIMER_DELIVER_MS";
inline constexpr std::string_view priority = "_SYS_MSG_PRIORITY_";
inline constexpr std::string_view transactional = "TRAN_MSG";
inline constexpr std::string_view producer_group = "PGROUP";
inline constexpr std::string_view first_check_seconds = "CHECK_IMMUNITY_TIME_IN_SECONDS";
}  // namespace property

struct Property {
  std::string_view name;
  std::string_view value;
};

/// Takes the next property off the front of `rest`. As in Apache's clients, an entry with no name
/// or no value does not count.
inline std::optional<Property> next_property(std::string_view& rest) {
  while (!rest.empty()) {
    const std::string_view entry = rest.substr(0, rest.find('\x02'));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    const std::size_t split = entry.find('\x01');
    if (split != std::string_view::npos && split > 0 && split + 1 < entry.size()) {
      return Property{entry.substr(0, split), entry.substr(split + 1)};
    }
  }
  return std::nullopt;
}

/// Empty if there is none. Of two with one name the last counts, as it does for clients.
inline std::string_view find_property(std::string_view properties, std::string_view name) {
  std::string_view found;
  while (const auto next = next_property(properties)) {
    if (next->name == name) found = next->value;
  }
  return found;
}

/// `out` must be empty or end with 0x02. Neither text may hold 0x01 or 0x02.
inline void append_property(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append(1, '\x01').append(value).append(1, '\x02');
}

}  // namespace keel
