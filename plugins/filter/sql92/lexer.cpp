#include "sql92/lexer.hpp"

#include <algorithm>
#include <array>

namespace keel::sql92 {
namespace {

constexpr auto npos = std::string_view::npos;

constexpr auto keywords =
    std::to_array<std::string_view>({"AND", "BETWEEN", "CONTAINS", "ENDSWITH", "FALSE", "IN", "IS",
                                     "NOT", "NULL", "OR", "STARTSWITH", "TRUE"});
// The longer ones come first, so that "<=" is not read as "<".
constexpr auto symbols =
    std::to_array<std::string_view>({"<>", "<=", ">=", "<", ">", "=", "(", ")", ",", "+", "-"});

char to_upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return to_upper(c) >= 'A' && to_upper(c) <= 'Z'; }
bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }
bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

/// Zero past the end, which no token continues with.
char at(std::string_view text, std::size_t index) {
  return index < text.size() ? text[index] : '\0';
}

std::size_t skip_while(bool (*wanted)(char), std::string_view text, std::size_t index) {
  while (wanted(at(text, index))) ++index;
  return index;
}

/// Stops at a comment that is never closed.
std::string_view skip_blanks_and_comments(std::string_view rest) {
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n\r\f"), rest.size()));
    if (rest.starts_with("--")) {
      rest.remove_prefix(std::min(rest.find_first_of("\n\r"), rest.size()));
    } else if (rest.starts_with("/*") && rest.find("*/", 2) != npos) {
      rest.remove_prefix(rest.find("*/", 2) + 2);
    } else {
      return rest;
    }
  }
}

Token read_number(std::string_view rest) {
  const std::size_t integer_end = skip_while(is_digit, rest, 0);
  std::size_t end = integer_end;
  if (at(rest, end) == '.') end = skip_while(is_digit, rest, end + 1);
  if (to_upper(at(rest, end)) == 'E') {
    const bool has_sign = at(rest, end + 1) == '+' || at(rest, end + 1) == '-';
    const std::size_t exponent = end + (has_sign ? 2 : 1);
    if (is_digit(at(rest, exponent))) end = skip_while(is_digit, rest, exponent);
  }
  if (end == integer_end && to_upper(at(rest, end)) == 'L') ++end;
  return {TokenKind::number, rest.substr(0, end)};
}

Token read_word(std::string_view rest) {
  const std::string_view word = rest.substr(0, skip_while(is_in_name, rest, 0));
  for (const std::string_view keyword : keywords) {
    if (std::ranges::equal(word, keyword, {}, to_upper)) return {TokenKind::fixed, word, keyword};
  }
  return {TokenKind::name, word};
}

Result<Token> read_token(std::string_view expression, std::string_view rest) {
  if (rest.empty()) return Token{TokenKind::end, rest};
  if (is_digit(rest[0]) || (rest[0] == '.' && is_digit(at(rest, 1)))) return read_number(rest);
  if (is_in_name(rest[0])) return read_word(rest);
  if (rest[0] == '\'') {
    std::size_t quote = rest.find('\'', 1);
    while (quote != npos && at(rest, quote + 1) == '\'') quote = rest.find('\'', quote + 2);
    if (quote == npos) return fault_at(expression, rest, "this text never ends. Close it with '.");
    return Token{TokenKind::text, rest.substr(0, quote + 1)};
  }
  for (const std::string_view symbol : symbols) {
    if (rest.starts_with(symbol)) {
      return Token{TokenKind::fixed, rest.substr(0, symbol.size()), symbol};
    }
  }
  const auto refuse = [&](std::string_view reason) { return fault_at(expression, rest, reason); };
  if (rest.starts_with("/*")) return refuse("this comment never ends. Close it with */.");
  if (rest.starts_with("!=")) return refuse("SQL92 has no !=. Write <>.");
  if (rest.starts_with('"')) return refuse("text goes in single quotes. Write 'text'.");
  return refuse("SQL92 has no use for this character. Remove it, or put it in 'quotes'.");
}

}  // namespace

Result<std::vector<Token>> tokenize(std::string_view expression) {
  std::vector<Token> tokens;
  std::string_view rest = expression;
  do {
    rest = skip_blanks_and_comments(rest);
    const Result<Token> token = read_token(expression, rest);
    if (!token) return token.error();
    tokens.push_back(*token);
    rest.remove_prefix(token->source.size());
  } while (tokens.back().kind != TokenKind::end);
  return tokens;
}

std::string unquote(const Token& token) {
  std::string value;
  for (std::size_t index = 1; index + 1 < token.source.size(); ++index) {
    value += token.source[index];
    if (token.source[index] == '\'') ++index;
  }
  return value;
}

Error fault_at(std::string_view expression, std::string_view place, std::string_view reason) {
  const auto offset = static_cast<std::size_t>(place.data() - expression.data());
  const auto position = 1 + std::ranges::count_if(expression.substr(0, offset), starts_character);

  const std::string_view rest = expression.substr(offset);
  std::size_t shown = 20;
  while (shown > 0 && !starts_character(at(rest, shown))) --shown;
  const std::string where =
      rest.empty() ? "the end" : '"' + std::string(rest.substr(0, shown)) + '"';
  return {Cause::invalid_filter,
          "at character " + std::to_string(position) + " (" + where + "): " + std::string(reason)};
}

}  // namespace keel::sql92
