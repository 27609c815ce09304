#include "remoting/json_scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "remoting/byte_search.hpp"

namespace keel::remoting {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

int hex_digit(char c) {
  if (is_digit(c)) return c - '0';
  const int lower = c | 0x20;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/// The escapes that separate a message's properties, of which every send has several.
bool starts_with_separator(std::string_view escape) {
  return escape.size() >= 5 && std::memcmp(escape.data(), "u000", 4) == 0 && is_digit(escape[4]);
}

bool is_high_surrogate(char32_t unit) { return unit >= 0xD800 && unit < 0xDC00; }
bool is_low_surrogate(char32_t unit) { return unit >= 0xDC00 && unit < 0xE000; }

char* write_utf8(char* out, char32_t point) {
  if (point < 0x80) {
    *out++ = static_cast<char>(point);
    return out;
  }
  int trailing = 1;
  if (point >= 0x800) ++trailing;
  if (point >= 0x10000) ++trailing;
  *out++ = static_cast<char>((0xFF80U >> trailing) | (point >> (6 * trailing)));
  while (trailing-- > 0) *out++ = static_cast<char>(0x80 | ((point >> (6 * trailing)) & 0x3F));
  return out;
}

/// The size of the number that starts `text`, or 0 if none does.
std::size_t number_size(std::string_view text) {
  std::size_t size = 0;
  const auto take_either = [&](char one, char other) {
    const bool found = size < text.size() && (text[size] == one || text[size] == other);
    if (found) ++size;
    return found;
  };
  const auto take_digits = [&] {
    const std::size_t before = size;
    while (size < text.size() && is_digit(text[size])) ++size;
    return size > before;
  };
  take_either('-', '-');
  if (!take_digits()) return 0;
  if (take_either('.', '.') && !take_digits()) return 0;
  if (take_either('e', 'E')) {
    take_either('+', '-');
    if (!take_digits()) return 0;
  }
  return size;
}

std::size_t keyword_size(std::string_view text) {
  for (const std::string_view keyword : {"true", "false", "null"}) {
    if (text.starts_with(keyword)) return keyword.size();
  }
  return 0;
}

}  // namespace

std::string_view JsonScanner::literal() {
  const bool is_keyword = peek() >= 'a';
  const std::string_view rest{at_, end_};
  const std::size_t size = is_keyword ? keyword_size(rest) : number_size(rest);
  at_ += size;
  if (size == 0) fail("expected a value");
  return rest.substr(0, size);
}

void JsonScanner::skip_value(int depth) {
  const char first = peek();
  if (first == '"') {
    string();
  } else if (first != '{' && first != '[') {
    literal();
  } else if (depth >= max_json_depth) {
    fail("values are nested more than 32 deep");
  } else {
    const char close = first == '{' ? '}' : ']';
    for (bool more = enter(first, close); more; more = next(close)) {
      skip_value(depth + 1);
      if (first == '[') continue;
      colon();
      skip_value(depth + 1);
    }
  }
}

void JsonScanner::expect_end() {
  peek();
  if (at_ != end_) fail("expected the end of the text");
}

void JsonScanner::fail(const char* problem) {
  if (ok()) {
    problem_ = problem;
    problem_position_ = at_ - begin_;
  }
  at_ = end_;
}

Error JsonScanner::error(std::string_view subject) const {
  return {Cause::invalid_argument,
          fmt::format("cannot read the JSON {} at byte {} of {}: {}", subject, problem_position_,
                      end_ - begin_, problem_)};
}

// No escape is shorter than what it stands for, so writing never overtakes reading.
std::string_view JsonScanner::unescape(char* start) {
  char* out = at_;
  while (at_ != end_) {
    if (*at_++ == '"') return {start, out};
    if (starts_with_separator({at_, end_})) {
      *out++ = static_cast<char>(at_[4] - '0');
      at_ += 5;
    } else {
      out = write_utf8(out, escaped_character());
    }
    char* const stop = find_quote_or_backslash(at_, end_);
    out = std::copy(at_, stop, out);
    at_ = stop;
  }
  fail("the string has no closing quote");
  return {};
}

char32_t JsonScanner::escaped_character() {
  if (at_ == end_) return 0;
  switch (const char letter = *at_++) {
    case 'u':
      return code_point();
    case 'b':
      return '\b';
    case 'f':
      return '\f';
    case 'n':
      return '\n';
    case 'r':
      return '\r';
    case 't':
      return '\t';
    case '"':
    case '/':
    case '\\':
      return letter;
    default:
      --at_;
      fail("unknown escape");
      return 0;
  }
}

// A Java string may hold half of a surrogate pair, which UTF-8 cannot.
char32_t JsonScanner::code_point() {
  constexpr char32_t replacement = 0xFFFD;
  const char32_t first = utf16_unit();
  if (!is_high_surrogate(first)) return is_low_surrogate(first) ? replacement : first;
  if (!std::string_view{at_, end_}.starts_with("\\u")) return replacement;

  char* const second_escape = at_;
  at_ += 2;
  const char32_t second = utf16_unit();
  if (is_low_surrogate(second)) return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
  if (ok()) at_ = second_escape;
  return replacement;
}

char32_t JsonScanner::utf16_unit() {
  if (end_ - at_ >= 4) {
    const int a = hex_digit(at_[0]);
    const int b = hex_digit(at_[1]);
    const int c = hex_digit(at_[2]);
    const int d = hex_digit(at_[3]);
    if ((a | b | c | d) >= 0) {
      at_ += 4;
      return a << 12 | b << 8 | c << 4 | d;
    }
  }
  fail("expected four hexadecimal digits");
  return 0;
}

}  // namespace keel::remoting
