// An SQL92 expression can call other filter plugins, as in: region = 'eu' AND geo('52.5 13.4 25').
// The SQL92 plugin never sees such a call. It sees a property in its place, whose value is the
// other plugin's verdict.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keel::broker {

/// Followed by the call's index, it names that property.
inline constexpr std::string_view call_property_prefix = "$$";

inline constexpr std::size_t max_filter_calls = 16;

struct SplitSql {
  /// Each character is in its old place, so that a refusal points to the right one.
  std::string text;
  /// Each as "plugin:expression".
  std::vector<std::string> calls;
};

SplitSql split_calls(std::string_view sql);

/// "plugin('expression')"
std::string as_call(std::string_view plugin, std::string_view expression);

}  // namespace keel::broker
