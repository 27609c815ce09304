#include "sql92/parser.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sql92/builder.hpp"
#include "sql92/lexer.hpp"

namespace keel::sql92 {
namespace {

/// One function per rule. After a refusal it sees only the end, so every rule returns at once.
class Parser {
 public:
  Parser(std::string_view expression, std::vector<Token> tokens)
      : tokens_(std::move(tokens)), build_(expression) {}

  Result<Program> whole() && {
    const Term term = any();
    if (peek().kind != TokenKind::end) expected("AND, OR, a comparison or the end");
    return std::move(build_).finish(term);
  }

 private:
  Term any() {
    std::vector<Term> terms{all()};
    while (accept("OR")) terms.push_back(all());
    return build_.chain(Op::any, terms);
  }

  Term all() {
    std::vector<Term> terms{equality()};
    while (accept("AND")) terms.push_back(equality());
    return build_.chain(Op::all, terms);
  }

  Term equality() {
    Term left = comparison();
    while (true) {
      if (accept("=")) {
        left = build_.equality(left, outcome::equal, comparison());
      } else if (accept("<>")) {
        left = build_.equality(left, outcome::less | outcome::greater, comparison());
      } else if (accept("IS")) {
        const bool negated = accept("NOT");
        expect("NULL");
        left = negated ? build_.negation(build_.is_null(left)) : build_.is_null(left);
      } else {
        return left;
      }
    }
  }

  Term comparison() {
    const Term left = unary();
    if (accept("<")) return build_.ordering(left, outcome::less, unary());
    if (accept("<=")) return build_.ordering(left, outcome::less | outcome::equal, unary());
    if (accept(">")) return build_.ordering(left, outcome::greater, unary());
    if (accept(">=")) return build_.ordering(left, outcome::greater | outcome::equal, unary());
    if (!accept("NOT")) return test(left).value_or(left);
    if (const std::optional<Term> tested = test(left)) return build_.negation(*tested);
    expected("BETWEEN, IN, CONTAINS, STARTSWITH or ENDSWITH");
    return left;
  }

  std::optional<Term> test(const Term& subject) {
    if (accept("BETWEEN")) {
      const Term low = unary();
      expect("AND");
      return build_.between(subject, low, unary());
    }
    if (accept("IN")) {
      expect("(");
      std::vector<std::string> list{text()};
      while (accept(",")) list.push_back(text());
      expect(")");
      return build_.in(subject, std::move(list));
    }
    if (accept("CONTAINS")) return build_.search(Op::contains, subject, text());
    if (accept("STARTSWITH")) return build_.search(Op::starts_with, subject, text());
    if (accept("ENDSWITH")) return build_.search(Op::ends_with, subject, text());
    return std::nullopt;
  }

  Term unary() {
    const std::string_view place = peek().source;
    if (accept("+") || accept("-")) return build_.sign(place, nested(&Parser::unary, place));
    if (accept("NOT")) return build_.negation(nested(&Parser::equality, place));
    if (!accept("(")) return value();
    const Term inner = nested(&Parser::any, place);
    expect(")");
    return inner;
  }

  Term value() {
    const Token& token = peek();
    if (token.kind == TokenKind::text) return build_.text(token.source, text());
    if (accept(TokenKind::name)) return build_.property(token.source);
    if (accept(TokenKind::number)) return build_.number(token.source);
    if (accept("TRUE")) return build_.truth(token.source, Truth::yes);
    if (accept("FALSE")) return build_.truth(token.source, Truth::no);
    if (!accept("NULL")) expected("a property, a 'text', a number or a condition");
    return build_.truth(token.source, Truth::unknown);
  }

  std::string text() {
    const Token& token = peek();
    if (accept(TokenKind::text)) return unquote(token);
    expected("a 'text' in single quotes");
    return {};
  }

  /// Every recursion passes through here.
  Term nested(Term (Parser::*rule)(), std::string_view place) {
    if (++depth_ > max_depth) build_.refuse_depth(place);
    const Term term = (this->*rule)();
    --depth_;
    return term;
  }

  const Token& peek() const { return build_.refused() ? tokens_.back() : tokens_[next_]; }

  bool accept(TokenKind kind) { return advance_if(peek().kind == kind); }
  bool accept(std::string_view fixed) { return advance_if(peek().fixed == fixed); }

  bool advance_if(bool found) {
    if (found) ++next_;
    return found;
  }

  void expect(std::string_view fixed) {
    if (!accept(fixed)) expected('"' + std::string(fixed) + '"');
  }

  void expected(const std::string& what) { build_.refuse(peek().source, "expected " + what + "."); }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
  Builder build_;
};

}  // namespace

Result<Program> parse(std::string_view expression) {
  Result<std::vector<Token>> tokens = tokenize(expression);
  if (!tokens) return tokens.error();
  return Parser{expression, std::move(*tokens)}.whole();
}

}  // namespace keel::sql92
