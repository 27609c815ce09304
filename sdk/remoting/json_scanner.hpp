// The tokens of Remoting's JSON dialect, for both the header decoder and the body reader.
//
// The dialect is what fastjson writes: JSON in which any value may be a key ({0:"a"}, {{"x":1}:2})
// and strings may hold raw control characters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <keel/result.hpp>
#include <optional>
#include <span>
#include <string_view>

#include "remoting/byte_search.hpp"

namespace keel::remoting {

inline constexpr int max_json_depth = 32;

/// Reads untrusted text and undoes string escapes in place. The first error is kept and ends the
/// input, so every loop stops and a caller checks once. An object or array is read as:
///
///     for (bool more = scanner.enter('[', ']'); more; more = scanner.next(']')) { ... }
class JsonScanner {
 public:
  explicit JsonScanner(std::span<char> text)
      : begin_(text.data()), at_(begin_), end_(begin_ + text.size()) {}

  /// The first character of the next token, or '\0' at the end.
  char peek() {
    for (; at_ != end_; ++at_) {
      if (*at_ > ' ' || !is_space(*at_)) [[likely]]
        return *at_;
    }
    return '\0';
  }

  /// Takes `open`, and tells whether an element follows.
  bool enter(char open, char close) {
    if (take(open)) return !take(close);
    fail(open == '{' ? "expected '{'" : "expected '['");
    return false;
  }

  /// Takes a comma or `close`, and tells whether another element follows.
  bool next(char close) {
    if (take(',')) return true;
    if (!take(close)) fail(close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
    return false;
  }

  void colon() {
    if (!take(':')) fail("expected ':'");
  }

  [[gnu::always_inline]] std::string_view string() {
    // Most strings in a send's header have one character, and need no search.
    if (end_ - at_ >= 3 && at_[0] == '"' && at_[2] == '"' && at_[1] != '"' && at_[1] != '\\') {
      at_ += 3;
      return {at_ - 2, 1};
    }
    if (!take('"')) {
      fail("expected a string");
      return {};
    }
    char* const start = at_;
    at_ = find_quote_or_backslash(start, end_);
    if (at_ == end_ || *at_ != '"') return unescape(start);
    return {start, at_++};
  }

  /// Takes the next token if it is a plain integer of up to nine digits.
  [[gnu::always_inline]] std::optional<std::int32_t> small_integer() {
    std::int32_t value = 0;
    char* at = at_;
    for (; at != end_ && at - at_ < 9 && *at >= '0' && *at <= '9'; ++at)
      value = (value * 10) + (*at - '0');
    if (at == at_ || at == end_ || (*at != ',' && *at != '}')) return std::nullopt;
    at_ = at;
    return value;
  }

  /// A number, `true`, `false` or `null`, as written.
  std::string_view literal();

  void skip_value(int depth);
  void expect_end();

  /// `problem` must outlive the scanner.
  void fail(const char* problem);
  bool ok() const { return problem_ == nullptr; }
  /// `subject` names the text in the message: "header".
  Error error(std::string_view subject) const;

 private:
  static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

  bool take(char wanted) {
    const bool is_next = at_ != end_ && *at_ == wanted;
    if (!is_next && peek() != wanted) return false;
    ++at_;
    return true;
  }

  std::string_view unescape(char* start);
  char32_t escaped_character();
  char32_t code_point();
  char32_t utf16_unit();

  char* begin_;
  char* at_;
  char* end_;
  const char* problem_ = nullptr;
  std::size_t problem_position_ = 0;
};

}  // namespace keel::remoting
