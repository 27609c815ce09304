// RocketMQ's words for the parts of an AccessRule.
#pragma once

#include <array>

#include "common/services/accounts.hpp"

namespace keel {

/// In the order of ResourceKind.
inline constexpr std::array<std::string_view, 5> resource_kind_words{"", "Cluster", "Namespace",
                                                                     "Topic", "Group"};
/// In the order of the bits of `verb`.
inline constexpr std::array<std::string_view, 8> all_verb_words{"Pub",    "Sub", "Create", "Update",
                                                                "Delete", "Get", "List",   "All"};

/// As in "Topic:orders".
inline std::string resource_text(const RuleScope& scope) {
  if (scope.kind == ResourceKind::any) return "*";
  return std::string{resource_kind_words.at(static_cast<std::size_t>(scope.kind))} + ":" +
         scope.pattern;
}

inline std::vector<std::string_view> verb_words(std::uint8_t verbs) {
  std::vector<std::string_view> words;
  for (std::size_t bit = 0; bit < all_verb_words.size(); ++bit) {
    if ((verbs >> bit & 1) != 0) words.push_back(all_verb_words.at(bit));
  }
  return words;
}

}  // namespace keel
