#pragma once

#include <fnmatch.h>

#include <span>
#include <string>

namespace keel {

/// In a pattern, * stands for any text. One that starts with ! is an exception to the others.
inline bool matches_patterns(std::span<const std::string> patterns, const std::string& name) {
  bool is_matched = false;
  for (const std::string& pattern : patterns) {
    const bool is_exception = pattern.starts_with('!');
    if (fnmatch(&pattern[is_exception ? 1 : 0], name.c_str(), 0) != 0) continue;
    if (is_exception) return false;
    is_matched = true;
  }
  return is_matched;
}

}  // namespace keel
