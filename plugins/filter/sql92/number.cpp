#include "sql92/number.hpp"

#include <charconv>
#include <cstdint>

namespace keel::sql92 {
namespace {

template <typename T>
std::optional<Number> parse_all(std::string_view text) {
  T value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace

std::optional<Number> parse_number(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);

  // from_chars would also take "nan", "inf" and a second sign.
  if (text.empty() || (text[0] != '.' && (text[0] < '0' || text[0] > '9'))) return std::nullopt;

  std::optional<Number> size = parse_all<std::uint64_t>(text);
  if (!size) size = parse_all<double>(text);
  if (!size) return std::nullopt;
  return negative ? -*size : *size;
}

}  // namespace keel::sql92
