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

/// Of the first promotion to this rank or a higher one.
std::optional<Position> position_from(std::string_view promotions, std::uint64_t rank) {
  while (!promotions.empty() && leading_number(promotions).value_or(0) < rank)
    promotions = text_after(promotions, ",");
  return leading_number(text_after(promotions, ":"));
}

/// Says where the two logs part, if that is known.
std::string parting_words(std::string_view promotions, Epoch rank, std::string_view refused) {
  std::optional<Position> position = position_from(promotions, std::uint64_t{rank} + 1);
  const std::optional<Position> theirs = position_from(promotions, rank);
  const std::optional<Position> own = position_from(refused, rank);
  if (rank > 1 && theirs && own && (!position || theirs != own)) position = std::min(theirs, own);
  return position ? fmt::format(", and its log parts from this one{}{}", position_words, *position)
                  : "";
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

Error superseded_by(std::string_view name, std::string_view address, std::string_view promotions,
                    Epoch rank, std::string_view refused) {
  return {Cause::too_late,
          fmt::format("the broker at {1}{2}\"{0}\"{3}. Start this broker as its slave. If that log "
                      "is lost for good, run `keel cluster forget {0}` while this broker runs, and "
                      "then restart this broker.",
                      name, address, promotion_words, parting_words(promotions, rank, refused))};
}

Error rivalled_by(std::string_view name, std::string_view address, std::string_view promotions,
                  Epoch rank, std::string_view refused) {
  return {Cause::too_late,
          fmt::format("the master of \"{}\" is at {}. It was promoted too{}. Start this broker as "
                      "its slave.",
                      name, address, parting_words(promotions, rank, refused))};
}

bool tells_of_promotion(std::string_view refusal) {
  return refusal.find(promotion_words) != std::string_view::npos;
}

std::optional<Position> promotion_position_in(std::string_view refusal) {
  return leading_number(text_after(refusal, position_words));
}

}  // namespace keel::routing
