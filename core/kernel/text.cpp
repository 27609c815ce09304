#include "kernel/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <numeric>
#include <utility>

#include "common/text.hpp"

namespace keel::kernel {
namespace {

int fold(char c) { return std::tolower(static_cast<unsigned char>(c)); }

/// Levenshtein distance, ignoring case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (fold(c) == fold(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// U+0080 to U+009F, which some terminals obey as they do ESC.
bool starts_with_c1_control(std::string_view text) {
  return text.size() >= 2 && text[0] == '\xc2' &&
         (static_cast<unsigned char>(text[1]) & 0xe0) == 0x80;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = take_until(text, separator);
    if (!part.empty()) parts.emplace_back(part);
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string suggest(std::string_view unknown, std::span<const std::string> known) {
  if (known.empty()) return "There are none to choose from.";
  const auto distance = [&](const std::string& name) { return edit_distance(unknown, name); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, nearest.size() / 3)) {
    return fmt::format("Did you mean \"{}\"?", nearest);
  }
  return fmt::format("Choose from: {}.", join(known, ", "));
}

std::string escape_controls(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  int continuations = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // Outside UTF-8, these bytes are the 8-bit controls.
    const bool is_stray = (byte & 0xe0) == 0x80 && continuations == 0;
    const int ones = std::countl_one(byte);
    continuations = std::max(ones == 1 ? continuations - 1 : (ones <= 4 ? ones - 1 : 0), 0);
    if (byte == '\n') {
      escaped += "\\n";
    } else if (byte < 0x20 || byte == 0x7f || is_stray) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else if (starts_with_c1_control(text.substr(i))) {
      escaped += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++i]));
      continuations = 0;
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

}  // namespace keel::kernel
