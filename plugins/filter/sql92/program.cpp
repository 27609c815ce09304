#include "sql92/program.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>

namespace keel::sql92 {
namespace {

Truth truth_of(bool value) { return value ? Truth::yes : Truth::no; }

bool spells_true(std::string_view text) {
  constexpr char lower_case_bit = 0x20;
  return std::ranges::equal(text, std::string_view{"true"}, [](char given, char lower) {
    return (given | lower_case_bit) == lower;
  });
}

/// string_view::find can take the product of the two sizes, and clients choose both.
bool contains(std::string_view text, std::string_view part) {
  return part.empty() || ::memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

template <typename T>
Truth compare(const std::optional<T>& left, Outcomes wanted, const std::optional<T>& right) {
  if (!left || !right) return Truth::unknown;
  if (*left == *right) return truth_of((wanted & outcome::equal) != 0);
  return truth_of((wanted & (*left < *right ? outcome::less : outcome::greater)) != 0);
}

/// Reads nodes as the type that their parent needs. An empty optional is SQL's NULL.
class Evaluation {
 public:
  Evaluation(const Program& program, const Candidate& message)
      : program_(program), message_(message) {}

  Truth truth(Index index) const {
    const Node& node = program_.nodes[index];
    switch (node.op) {
      case Op::truth:
        return static_cast<Truth>(node.left);
      case Op::negation: {
        const std::optional<bool> operand = boolean(node.left);
        return operand ? truth_of(!*operand) : Truth::unknown;
      }
      case Op::all:
        return chain(node, Truth::yes, Truth::no);
      case Op::any:
        return chain(node, Truth::no, Truth::yes);
      case Op::compare_texts:
        return compare(text(node.left), node.outcomes, text(node.right));
      case Op::compare_numbers:
        return compare(number(node.left), node.outcomes, number(node.right));
      case Op::compare_truths:
        return compare(boolean(node.left), node.outcomes, boolean(node.right));
      case Op::is_null:
        return truth_of(truth(node.left) == Truth::unknown);
      case Op::in:
      case Op::contains:
      case Op::starts_with:
      case Op::ends_with: {
        const auto subject = text(node.left);
        return subject ? truth_of(search(node, *subject)) : Truth::unknown;
      }
      case Op::property:
      case Op::text: {
        const auto value = text(index);
        return value ? truth_of(spells_true(*value)) : Truth::unknown;
      }
      case Op::number:
      case Op::minus:
        break;
    }
    // Only IS NULL asks this of a number.
    return number(index) ? Truth::yes : Truth::unknown;
  }

 private:
  std::optional<bool> boolean(Index index) const {
    const Truth value = truth(index);
    if (value == Truth::unknown) return std::nullopt;
    return value == Truth::yes;
  }

  std::optional<std::string_view> text(Index index) const {
    const Node& node = program_.nodes[index];
    const std::string_view written = program_.texts[node.left];
    return node.op == Op::property ? message_.property(written) : written;
  }

  std::optional<Number> number(Index index) const {
    const Node& node = program_.nodes[index];
    if (node.op == Op::number) return program_.numbers[node.left];
    if (node.op == Op::minus) {
      const std::optional<Number> operand = number(node.left);
      return operand ? std::optional{-*operand} : std::nullopt;
    }
    const auto value = text(index);
    return value ? parse_number(*value) : std::nullopt;
  }

  Truth chain(const Node& node, Truth neutral, Truth decisive) const {
    Truth result = neutral;
    for (const Index operand : std::span{program_.operands}.subspan(node.right, node.count)) {
      const Truth value = truth(operand);
      if (value == decisive) return decisive;
      if (value == Truth::unknown) result = Truth::unknown;
    }
    return result;
  }

  bool search(const Node& node, std::string_view subject) const {
    if (node.op == Op::in) {
      const auto list = std::span{program_.texts}.subspan(node.right, node.count);
      return std::binary_search(list.begin(), list.end(), subject);
    }
    const std::string_view part = program_.texts[node.right];
    if (node.op == Op::contains) return contains(subject, part);
    return node.op == Op::starts_with ? subject.starts_with(part) : subject.ends_with(part);
  }

  const Program& program_;
  const Candidate& message_;
};

}  // namespace

bool Program::matches(const Candidate& message) const {
  return Evaluation{*this, message}.truth(root) == Truth::yes;
}

}  // namespace keel::sql92
