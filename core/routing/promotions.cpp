#include "routing/promotions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace keel::routing {
namespace {

constexpr std::ptrdiff_t max_promotions = 16;
constexpr std::size_t max_list_bytes = 512;
constexpr std::string_view promotion_words = " was promoted to master of ";
constexpr std::string_view position_words = " at log position ";

std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc{} ? std::optional{number} : std::nullopt;
}

/// Empty if the text has no `mark`.
std::string_view text_after(std::string_view text, std::string_view mark) {
  const std::size_t found = text.find(mark);
  return found == std::string_view::npos ? "" : text.substr(found + mark.size());
}

}  // namespace

std::string with_promotion(std::string_view promotions, Epoch rank, Position position) {
  if (std::ranges::count(promotions, ':') >= max_promotions)
    promotions = text_after(promotions, ",");
  return fmt::format("{}{}{}:{}", promotions, promotions.empty() ? "" : ",", rank, position);
}

std::string_view promotions_in(std::string_view version) {
  return text_after(version, "#").substr(0, max_list_bytes);
}

Error superseded_by(std::string_view name, std::string_view address, Epoch rank,
                    std::string_view promotions) {
  while (!promotions.empty() && leading_number(promotions).value_or(0) <= rank)
    promotions = text_after(promotions, ",");
  const std::optional<Position> position = leading_number(text_after(promotions, ":"));
  return {Cause::too_late,
          fmt::format("the broker at {1}{2}\"{0}\"{3}, and clients have written to its log since. "
                      "Start this broker as its slave. If that log is lost for good, run `keel "
                      "cluster forget {0}` while this broker runs, and then restart this broker.",
                      name, address, promotion_words,
                      position ? fmt::format("{}{}", position_words, *position) : "")};
}

bool tells_of_promotion(std::string_view refusal) {
  return refusal.find(promotion_words) != std::string_view::npos;
}

std::optional<Position> promotion_position_in(std::string_view refusal) {
  return leading_number(text_after(refusal, position_words));
}

}  // namespace keel::routing
