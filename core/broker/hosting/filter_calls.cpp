#include "broker/hosting/filter_calls.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

namespace keel::broker {
namespace {

bool is_in_sql_name(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$'; }

bool may_name_a_plugin(std::string_view word) {
  constexpr auto before_parentheses =
      std::to_array<std::string_view>({"and", "between", "in", "not", "or"});
  return absl::ascii_islower(word.front()) &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
             std::string_view::npos &&
         std::ranges::count(before_parentheses, word) == 0;
}

/// The size of the text, comment, name or single character that `rest` starts with.
std::size_t token_size(std::string_view rest) {
  const auto through = [&](std::size_t found, std::size_t size) {
    return found == std::string_view::npos ? rest.size() : found + size;
  };
  if (rest.starts_with("--")) return through(rest.find_first_of("\n\r"), 1);
  if (rest.starts_with("/*")) return through(rest.find("*/", 2), 2);
  if (!rest.starts_with('\'')) {
    return std::max<std::size_t>(std::ranges::find_if_not(rest, is_in_sql_name) - rest.begin(), 1);
  }
  std::size_t quote = rest.find('\'', 1);
  while (quote != std::string_view::npos && rest.substr(quote).starts_with("''"))
    quote = rest.find('\'', quote + 2);
  return through(quote, 1);
}

std::string_view take_token(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n\r"), rest.size()));
  const std::string_view token = rest.substr(0, token_size(rest));
  rest.remove_prefix(token.size());
  return token;
}

/// If `rest` starts with a call, takes that off and returns it.
std::optional<std::string> take_call(std::string_view& rest) {
  const std::string_view name = rest.substr(0, token_size(rest));
  std::string_view after = rest.substr(name.size());
  if (!may_name_a_plugin(name) || take_token(after) != "(") return std::nullopt;
  const std::string_view quoted = take_token(after);
  if (!quoted.starts_with('\'') || take_token(after) != ")") return std::nullopt;
  rest = after;
  const std::string expression{quoted.substr(1, quoted.size() - 2)};
  return fmt::format("{}:{}", name, absl::StrReplaceAll(expression, {{"''", "'"}}));
}

}  // namespace

SplitSql split_calls(std::string_view sql) {
  SplitSql split;
  while (!sql.empty()) {
    const std::string_view before = sql;
    if (std::optional<std::string> call = take_call(sql)) {
      const auto characters =
          std::ranges::count_if(before.substr(0, before.size() - sql.size()),
                                [](unsigned char c) { return (c & 0xC0) != 0x80; });
      split.text += fmt::format("{}{:<{}}", call_property_prefix, split.calls.size(),
                                characters - std::ssize(call_property_prefix));
      split.calls.push_back(std::move(*call));
    } else {
      const std::size_t size = token_size(sql);
      split.text += sql.substr(0, size);
      sql.remove_prefix(size);
    }
  }
  return split;
}

std::string as_call(std::string_view plugin, std::string_view expression) {
  return fmt::format("{}('{}')", plugin,
                     absl::StrReplaceAll(std::string{expression}, {{"'", "''"}}));
}

}  // namespace keel::broker
