#include "kernel/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>
#include <utility>
#include <vector>

#include "kernel/text.hpp"

namespace keel::kernel {
namespace {

Error advise(std::string advice) { return {Cause::invalid_argument, std::move(advice)}; }

bool is_made_of_alphanumerics_and(std::string_view punctuation, std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           punctuation.find(c) != std::string_view::npos;
  });
}

}  // namespace

Result<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  if (text == "0") return 0;

  const char* const end = text.data() + text.size();
  std::uint64_t count = 0;
  const auto [after_count, error] = std::from_chars(text.data(), end, count);
  std::string_view suffix{after_count, end};
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);

  const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
  if (error == std::errc::invalid_argument || unit == units.end()) {
    std::vector<std::string> suffixes;
    for (const Unit& known : units) suffixes.emplace_back(known.suffix);
    return advise(fmt::format("Write a whole number and a unit ({}), as in \"30{}\".",
                              join(suffixes, ", "), units[units.size() / 2].suffix));
  }

  const std::int64_t most = std::numeric_limits<std::int64_t>::max() / unit->factor;
  if (error == std::errc::result_out_of_range || std::cmp_greater(count, most)) {
    return advise(fmt::format("Write at most \"{}{}\".", most, unit->suffix));
  }
  return static_cast<std::int64_t>(count) * unit->factor;
}

std::string format_quantity(std::int64_t amount, std::span<const Unit> units) {
  Unit best = units.front();
  for (const Unit& unit : units) {
    if (amount != 0 && amount % unit.factor == 0) best = unit;
  }
  return fmt::format("{}{}", amount / best.factor, best.suffix);
}

Result<Address> parse_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos ||
      !is_made_of_alphanumerics_and(bracketed ? ":.%-_" : ".-_", host)) {
    return advise(R"(Write a host and a port, as in "127.0.0.1:10911" or "[::1]:10911".)");
  }

  const char* const end = text.data() + text.size();
  std::uint16_t port = 0;
  const auto [after_port, error] = std::from_chars(text.data() + colon + 1, end, port);
  if (error != std::errc{} || after_port != end) {
    return advise("Write a port from 1 to 65535 after the colon, or 0 for any free one.");
  }
  return Address{.host = std::string{host}, .port = port};
}

}  // namespace keel::kernel
