// The tokens of Remoting's JSON dialect, for both the header decoder and the body reader.
//
// The dialect is what fastjson writes: JSON in which any value may be a key ({0:"a"}, {{"x":1}:2})
// and strings may hold raw control characters.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <keel/result.hpp>
#include <span>
#include <string_view>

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

  std::string_view string() {
    if (!take('"')) [[unlikely]] {
      fail("expected a string");
      return {};
    }
    char* const start = at_;
    char* const stop = find_quote_or_escape(start);
    at_ = stop;
    if (stop == end_ || *stop != '"') return unescape(start);
    ++at_;
    return {start, stop};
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
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  // Tests eight bytes at a time: (x - 1) & ~x has its top bit set in the lowest byte of x that is
  // zero, and in none below it.
  char* find_quote_or_escape(char* from) const {
    constexpr std::uint64_t each_byte = 0x0101010101010101;
    for (; std::endian::native == std::endian::little && end_ - from >= 8; from += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, from, sizeof word);
      const std::uint64_t quotes = word ^ (each_byte * '"');
      const std::uint64_t escapes = word ^ (each_byte * '\\');
      const std::uint64_t found =
          (((quotes - each_byte) & ~quotes) | ((escapes - each_byte) & ~escapes)) &
          (each_byte * 0x80);
      if (found != 0) return from + std::countr_zero(found) / 8;
    }
    while (from != end_ && *from != '"' && *from != '\\') ++from;
    return from;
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
