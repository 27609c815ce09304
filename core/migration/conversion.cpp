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
  left_out_.push_back(kernel::escape_controls(fmt::format("{:.200}: {}", key, why)));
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
