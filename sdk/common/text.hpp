#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

namespace keel {

/// Nothing unless the whole of `text` is a number that fits a `T`.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

/// By its byte order mark, which Windows editors write.
inline bool is_utf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
}

/// Takes what comes before the next separator off the front of `rest`, and drops the separator.
inline std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

/// Takes integers off the front of `text`, each with a space after it.
bool take_numbers(std::string_view& text, std::integral auto&... numbers) {
  const auto take = [&text](auto& number) {
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc{} || stop == end || *stop != ' ') return false;
    text = {stop + 1, end};
    return true;
  };
  return (take(numbers) && ...);
}

/// `keys` are separated by spaces. A gRPC client's key can hold spaces too, and then spans several.
inline bool includes_key(std::string_view keys, std::string_view key) {
  if (key.empty()) return false;
  return (' ' + std::string{keys} + ' ').find(' ' + std::string{key} + ' ') != std::string::npos;
}

}  // namespace keel
