#include "sql92/builder.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "sql92/lexer.hpp"

namespace keel::sql92 {
namespace {

template <typename T>
Index size_of(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

}  // namespace

Term Builder::property(std::string_view name) {
  return add(Type::property, {.op = Op::property, .left = add_text(std::string(name))}, name, 0);
}

Term Builder::text(std::string_view place, std::string value) {
  return add(Type::text, {.op = Op::text, .left = add_text(std::move(value))}, place, 0);
}

Term Builder::number(std::string_view literal) {
  const std::optional<Number> value = parse_number(literal.substr(0, literal.find_first_of("lL")));
  const bool is_integer = literal.find_first_of(".eE") == std::string_view::npos;
  if (is_integer && (!value || *value > std::numeric_limits<std::uint64_t>::max())) {
    refuse(literal, "this integer needs more than 64 bits. Add .0 to have it rounded.");
  } else if (!value) {
    refuse(literal, "this number is out of a double's range. Keep it between 1e-308 and 1e308.");
  }
  const Node node{.op = Op::number, .left = size_of(program_.numbers)};
  program_.numbers.push_back(value.value_or(0));
  return add(Type::number, node, literal, 0);
}

Term Builder::truth(std::string_view place, Truth value) {
  return add(value == Truth::unknown ? Type::null : Type::condition,
             {.op = Op::truth, .left = static_cast<Index>(value)}, place, 0);
}

Term Builder::sign(std::string_view symbol, const Term& operand) {
  require(operand, Type::number, "a sign needs a number or a property after it.");
  if (symbol == "+") return operand;
  if (const std::optional<Number> value = constant(operand)) {
    program_.numbers[program_.nodes[operand.node].left] = -*value;
    return {Type::number, operand.node, 0, symbol};
  }
  return add(Type::number, {.op = Op::minus, .left = operand.node}, symbol, operand.depth + 1);
}

Term Builder::negation(const Term& operand) {
  require_condition(operand);
  return add(Type::condition, {.op = Op::negation, .left = operand.node}, operand.place,
             operand.depth + 1);
}

Term Builder::chain(Op op, std::span<const Term> terms) {
  if (terms.size() == 1) return terms.front();
  const Node node{
      .op = op, .right = size_of(program_.operands), .count = static_cast<Index>(terms.size())};
  std::size_t depth = 0;
  for (const Term& term : terms) {
    require_condition(term);
    program_.operands.push_back(term.node);
    depth = std::max(depth, term.depth);
  }
  return add(Type::condition, node, terms.front().place, depth + 1);
}

Term Builder::equality(const Term& left, Outcomes outcomes, const Term& right) {
  const auto either_is = [&](Type type) { return left.type == type || right.type == type; };
  if (either_is(Type::null)) {
    refuse((left.type == Type::null ? left : right).place,
           "a comparison with NULL is never true. Write IS NULL or IS NOT NULL.");
  }
  if (either_is(Type::condition)) {
    for (const Term& side : {left, right}) {
      require(side, Type::condition,
              "this is compared with a condition. Use TRUE, FALSE, a property or a condition.");
    }
    return add_comparison(Op::compare_truths, left, outcomes, right);
  }
  const Op op = either_is(Type::number) ? Op::compare_numbers : Op::compare_texts;
  return add_comparison(op, left, outcomes, right);
}

Term Builder::ordering(const Term& left, Outcomes outcomes, const Term& right) {
  for (const Term& side : {left, right}) {
    require(side, Type::number, "only numbers have an order. Use a number or a property.");
  }
  return add_comparison(Op::compare_numbers, left, outcomes, right);
}

Term Builder::between(const Term& subject, const Term& low, const Term& high) {
  const std::optional<Number> least = constant(low);
  const std::optional<Number> most = constant(high);
  if (least && most && *least > *most) {
    refuse(low.place, "nothing lies between these bounds. Put the smaller one first.");
  }
  return chain(Op::all, std::array{ordering(subject, outcome::greater | outcome::equal, low),
                                   ordering(subject, outcome::less | outcome::equal, high)});
}

Term Builder::is_null(const Term& operand) {
  return add(Type::condition, {.op = Op::is_null, .left = operand.node}, operand.place,
             operand.depth + 1);
}

Term Builder::in(const Term& subject, std::vector<std::string> list) {
  require(subject, Type::property, "IN needs a property before it.");
  const Node node{
      .op = Op::in, .left = subject.node, .right = size_of(program_.texts), .count = size_of(list)};
  std::ranges::sort(list);
  for (std::string& entry : list) add_text(std::move(entry));
  return add(Type::condition, node, subject.place, 1);
}

Term Builder::search(Op op, const Term& subject, std::string part) {
  require(subject, Type::text, "only text can be searched. Use a property.");
  const Node node{.op = op, .left = subject.node, .right = add_text(std::move(part))};
  return add(Type::condition, node, subject.place, 1);
}

void Builder::refuse(std::string_view place, std::string_view reason) {
  if (!fault_) fault_ = fault_at(expression_, place, reason);
}

void Builder::refuse_depth(std::string_view place) {
  refuse(place, "this nests more than " + std::to_string(max_depth) +
                    " deep. Flatten it: a OR b OR c is one level, however long.");
}

Result<Program> Builder::finish(const Term& whole) && {
  require_condition(whole);
  if (fault_) return *fault_;
  program_.root = whole.node;
  return std::move(program_);
}

Term Builder::add(Type type, const Node& node, std::string_view place, std::size_t depth) {
  if (depth > max_depth) refuse_depth(place);
  program_.nodes.push_back(node);
  return {type, size_of(program_.nodes) - 1, depth, place};
}

Term Builder::add_comparison(Op op, const Term& left, Outcomes outcomes, const Term& right) {
  return add(Type::condition,
             {.op = op, .outcomes = outcomes, .left = left.node, .right = right.node}, left.place,
             std::max(left.depth, right.depth) + 1);
}

Index Builder::add_text(std::string text) {
  program_.texts.push_back(std::move(text));
  return size_of(program_.texts) - 1;
}

std::optional<Number> Builder::constant(const Term& term) const {
  const Node& node = program_.nodes[term.node];
  if (node.op != Op::number) return std::nullopt;
  return program_.numbers[node.left];
}

void Builder::require(const Term& term, Type type, std::string_view reason) {
  if (term.type != type && term.type != Type::property) refuse(term.place, reason);
}

void Builder::require_condition(const Term& term) {
  if (term.type == Type::null) return;
  require(term, Type::condition, "this is neither true nor false. Compare it with something.");
}

}  // namespace keel::sql92
