#include "kernel/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>
#include <vector>

#include "common/address.hpp"
#include "kernel/text.hpp"

namespace keel::kernel {
namespace {

Error advise(std::string advice) { return {Cause::invalid_argument, std::move(advice)}; }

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

Result<Address> parse_address(std::string_view text) {
  const AddressParts parts = split_address(text);
  if (!parts.port || !is_host(parts.host)) {
    return advise(R"(Write a host and a port, as in "127.0.0.1:10911" or "[::1]:10911".)");
  }
  const std::optional<std::uint16_t> port = parts.port_number();
  if (!port) return advise("Write a port from 1 to 65535 after the colon, or 0 for any free one.");
  return Address{.host = std::string{parts.host}, .port = *port};
}

}  // namespace keel::kernel
