// Builds a Program from the parts that the parser finds, and checks their types and depth.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql92/program.hpp"

namespace keel::sql92 {

/// How deep an expression may nest. It bounds the stack of the parser and of a match.
constexpr std::size_t max_depth = 128;

/// A property has no type of its own: it is read as whatever it is compared with.
enum class Type : std::uint8_t { property, text, number, condition, null };

/// A finished part of the expression.
struct Term {
  Type type;
  Index node;
  std::size_t depth;       // Of the operators in it.
  std::string_view place;  // Its first token.
};

/// The first refusal is kept and `finish` returns it, so callers need not check each step.
class Builder {
 public:
  explicit Builder(std::string_view expression) : expression_(expression) {}

  Term property(std::string_view name);
  Term text(std::string_view place, std::string value);
  Term number(std::string_view literal);
  Term truth(std::string_view place, Truth value);

  Term sign(std::string_view symbol, const Term& operand);
  Term negation(const Term& operand);
  /// `op` is `all` or `any`. However many terms there are, they add one level.
  Term chain(Op op, std::span<const Term> terms);
  Term equality(const Term& left, Outcomes outcomes, const Term& right);
  Term ordering(const Term& left, Outcomes outcomes, const Term& right);
  Term between(const Term& subject, const Term& low, const Term& high);
  Term is_null(const Term& operand);
  Term in(const Term& subject, std::vector<std::string> list);
  /// `op` is `contains`, `starts_with` or `ends_with`.
  Term search(Op op, const Term& subject, std::string part);

  void refuse(std::string_view place, std::string_view reason);
  void refuse_depth(std::string_view place);
  bool refused() const { return fault_.has_value(); }

  Result<Program> finish(const Term& whole) &&;

 private:
  Term add(Type type, const Node& node, std::string_view place, std::size_t depth);
  Term add_comparison(Op op, const Term& left, Outcomes outcomes, const Term& right);
  Index add_text(std::string text);
  std::optional<Number> constant(const Term& term) const;
  void require(const Term& term, Type type, std::string_view reason);
  void require_condition(const Term& term);

  std::string_view expression_;
  Program program_;
  std::optional<Error> fault_;
};

}  // namespace keel::sql92
