// Cuts an expression into tokens.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace keel::sql92 {

enum class TokenKind : std::uint8_t { fixed, name, text, number, end };

struct Token {
  TokenKind kind;
  /// As written: a view into the expression, which also gives the token's position.
  std::string_view source;
  /// For a keyword or symbol, its spelling in upper case. Otherwise empty.
  std::string_view fixed = {};
};

/// The last token, and no other, is `end`.
Result<std::vector<Token>> tokenize(std::string_view expression);

/// The value of a text token.
std::string unquote(const Token& token);

/// A refusal that points at `place`, which is a view into `expression`.
Error fault_at(std::string_view expression, std::string_view place, std::string_view reason);

}  // namespace keel::sql92
