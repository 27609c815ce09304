#include "migration/conversion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/config.hpp"
#include "kernel/text.hpp"

namespace keel::migration {

std::string& Conversion::lines_of(const std::string& table) {
  const auto found = std::ranges::find(tables_, table, &decltype(tables_)::value_type::first);
  return (found != tables_.end() ? *found : tables_.emplace_back(table, "")).second;
}

void Conversion::set(const std::string& table, std::string_view key, std::string_view value) {
  lines_of(table) += fmt::format("{} = {}\n", key, value);
}

void Conversion::leave_out(std::string_view key, std::string_view why) {
  remarks_.push_back(
      kernel::escape_controls(fmt::format("not carried over: {:.200}: {}", key, why)));
}

void Conversion::warn(std::string_view what) {
  remarks_.push_back(kernel::escape_controls(fmt::format("warning: {}", what)));
}

std::vector<std::string> Conversion::remarks() const {
  std::vector<std::string> all = remarks_;
  const auto is_user = [](const auto& table) { return table.first.starts_with("users."); };
  if (!key_that_needs_users_.empty() && std::ranges::none_of(tables_, is_user)) {
    all.push_back(
        fmt::format("not carried over: {}: ANYONE MAY CONNECT until there are [users.NAME] "
                    "tables. Convert plain_acl.yml too",
                    key_that_needs_users_));
  }
  return all;
}

std::string Conversion::toml() const {
  std::string text;
  for (const auto& [table, lines] : tables_) {
    text += fmt::format("{}[{}]\n{}", text.empty() ? "" : "\n", table, lines);
  }
  return text;
}

std::string to_toml_list(const std::vector<std::string>& texts) {
  std::vector<std::string> quoted(texts.size());
  std::ranges::transform(texts, quoted.begin(), kernel::to_toml);
  return "[" + kernel::join(quoted, ", ") + "]";
}

}  // namespace keel::migration
