// Numbers and booleans as text, which is how the protocol carries most of them.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string_view>

#include "common/text.hpp"

namespace keel::remoting {

template <typename T>
std::optional<T> parse_scalar(std::string_view text) {
  return parse_number<T>(text);
}

template <>
inline std::optional<bool> parse_scalar<bool>(std::string_view text) {
  if (text == "true") return true;
  if (text == "false") return false;
  return std::nullopt;
}

/// The text of a number or a boolean, held without allocating.
class ScalarText {
 public:
  template <typename T>
    requires std::integral<T> || std::same_as<T, double>
  explicit ScalarText(T value) {
    if constexpr (std::same_as<T, bool>) {
      size_ = std::string_view{value ? "true" : "false"}.copy(text_.data(), text_.size());
    } else {
      size_ = std::to_chars(text_.data(), text_.data() + text_.size(), value).ptr - text_.data();
    }
  }

  std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 24> text_{};  // The longest is a double: -2.2250738585072014e-308.
  std::size_t size_ = 0;
};

}  // namespace keel::remoting
