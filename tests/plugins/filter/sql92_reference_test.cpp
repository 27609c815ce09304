// Compares filter.sql92 with a plain model on random expressions. The model parses nothing: an
// expression is made as its text together with its meaning, and numbers come from a table.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "plugins/filter/compiled_filter.hpp"
#include "support/results.hpp"

namespace keel::test {
namespace {

/// Each row spells one number, and the rows ascend. So a row's index can stand for its value.
const std::vector<std::vector<std::string>> numbers{
    {"0", "0.0", "0e5"},      {"0.5", ".5", "5E-1"},
    {"1", "1.0", "01", "1."}, {"1.5"},
    {"2147483648"},           {"9007199254740992", "9007199254740992.0"},
    {"9007199254740993"},     {"9223372036854775807"},
    {"9223372036854775808"},  {"1e300"}};
const std::vector<std::string> words{"x",   "xy",  "yx",  "it's", "true", "True", "false", "é",
                                     "nan", "inf", "--1", "0x1",  "1x",   "1e",   ".",     "1"};
const std::vector<std::string> names{"a", "b", "TAGS", "nota"};

using Logic = std::optional<bool>;

template <typename T>
struct Expression {
  std::string text;
  std::function<std::optional<T>(const Properties&)> value;
  int binding = 5;  // OR 1, AND 2, NOT 3, comparisons 4, values 5.

  std::string operand(int least_binding) const {
    return binding >= least_binding ? text : "(" + text + ")";
  }
};
using Condition = Expression<bool>;

std::optional<int> rank_of(const std::string& text) {
  for (int rank = 0; rank < std::ssize(numbers); ++rank) {
    for (const std::string& spelling : numbers[rank]) {
      if (text == spelling || text == "+" + spelling || text == " " + spelling + " ") return rank;
      if (text == "-" + spelling) return -rank;
    }
  }
  return std::nullopt;
}

Logic both(Logic left, Logic right) {
  if (left == false || right == false) return false;
  if (left == true && right == true) return true;
  return std::nullopt;
}

Logic opposite(Logic value) { return value.has_value() ? Logic{!*value} : std::nullopt; }

Logic either(Logic left, Logic right) { return opposite(both(opposite(left), opposite(right))); }

template <typename T>
Logic compare(const std::optional<T>& left, const std::string& op, const std::optional<T>& right) {
  if (!left.has_value() || !right.has_value()) return std::nullopt;
  if (op == "=") return *left == *right;
  if (op == "<>") return *left != *right;
  if (op == "<") return *left < *right;
  if (op == "<=") return *left <= *right;
  if (op == ">") return *left > *right;
  return *left >= *right;
}

std::string literal(const std::string& text) {
  std::string result = "'";
  for (const char c : text) result.append(c == '\'' ? 2 : 1, c);
  return result + "'";
}

/// Applies `function` to what is not NULL.
template <typename R, typename T, typename Function>
Expression<R> derived(std::string text, const Expression<T>& from, const Function& function,
                      int binding) {
  return {std::move(text),
          [=](const Properties& message) -> std::optional<R> {
            const std::optional<T> value = from.value(message);
            if (!value.has_value()) return std::nullopt;
            return function(*value);
          },
          binding};
}

template <typename T>
Condition comparison(const Expression<T>& left, const std::string& op, const Expression<T>& right) {
  return {left.operand(5) + op + right.operand(5),
          [=](const Properties& m) { return compare(left.value(m), op, right.value(m)); }, 4};
}

class Generator {
 public:
  std::size_t below(std::size_t end) { return random_() % end; }
  std::string one_of(const std::vector<std::string>& all) { return all[below(all.size())]; }

  Properties message() {
    Properties properties;
    for (const std::string& name : names) {
      const std::string number = one_of(numbers[below(numbers.size())]);
      const std::string value =
          one_of({one_of(words), one_of(words), number, one_of({"-", "+"}) + number,
                  " " + number + " ", /* missing */ ""});
      if (!value.empty()) properties[name] = value;
    }
    return properties;
  }

  Condition condition(int depth) {
    if (depth == 0 || below(5) == 0) return simple_condition();
    Condition left = condition(depth - 1);
    const Condition right = condition(depth - 1);
    switch (below(5)) {
      case 0:
        return {left.operand(1) + one_of({" OR ", " or\n"}) + right.operand(1),
                [=](const Properties& m) { return either(left.value(m), right.value(m)); }, 1};
      case 1:
        return {left.operand(2) + one_of({" AND ", " And/**/"}) + right.operand(2),
                [=](const Properties& m) { return both(left.value(m), right.value(m)); }, 2};
      case 2:
        return derived<bool>("NOT " + left.operand(3), left, std::logical_not{}, 3);
      case 3:
        return null_test(left);
      default:
        // Two bare properties would be compared as text.
        if (left.binding == 5 && right.binding == 5) return left;
        return comparison(left, one_of({"=", "<>"}), right);
    }
  }

 private:
  Condition simple_condition() {
    const Expression<std::string> subject = property();
    const std::string word = one_of(words);
    switch (below(9)) {
      case 0:
        return comparison(subject, one_of({"=", "<>"}), below(2) == 0 ? property() : text(word));
      case 1:
        return numeric_comparison();
      case 2:
        return between();
      case 3:
        return null_test(subject);
      case 4:
        return derived<bool>(
            subject.text, subject, [](const auto& v) { return v == "true" || v == "True"; }, 5);
      case 5:
        return below(2) == 0 ? Condition{"TRUE", [](const Properties&) { return true; }}
                             : Condition{"false", [](const Properties&) { return false; }};
      case 6: {
        const std::array list{word, one_of(words), one_of(words)};
        return test(
            subject,
            "IN (" + literal(list[0]) + "," + literal(list[1]) + ", " + literal(list[2]) + ")",
            [=](const std::string& value) { return std::ranges::count(list, value) > 0; });
      }
      default:
        return search(subject, one_of({"x", "y", "1", "0", "'", "", word}));
    }
  }

  Condition numeric_comparison() {
    const Expression<int> left = number();
    const Expression<int> right = number();
    const bool two_properties =
        std::ranges::count(names, left.text) > 0 && std::ranges::count(names, right.text) > 0;
    const std::string ordering = one_of({"<", "<=", ">", ">="});
    return comparison(left, two_properties ? ordering : one_of({"=", "<>", ordering, ordering}),
                      right);
  }

  Condition between() {
    const Expression<int> value = number();
    Expression<int> low = number();
    Expression<int> high = number();
    // Only constants have a value without a message, and those must be in order.
    if (compare(low.value({}), ">", high.value({})) == true) std::swap(low, high);
    const bool negated = below(2) == 0;
    return {value.text + (negated ? " NOT" : "") + " BETWEEN " + low.text + " AND " + high.text,
            [=](const Properties& m) {
              const auto v = value.value(m);
              if (negated) {
                return either(compare(v, "<", low.value(m)), compare(v, ">", high.value(m)));
              }
              return both(compare(v, ">=", low.value(m)), compare(v, "<=", high.value(m)));
            },
            4};
  }

  Condition search(const Expression<std::string>& subject, const std::string& part) {
    const std::string kind = one_of({"CONTAINS", "STARTSWITH", "ENDSWITH"});
    return test(subject, kind + literal(part), [=](const std::string& value) {
      if (kind == "CONTAINS") return value.find(part) != std::string::npos;
      return kind == "STARTSWITH" ? value.starts_with(part) : value.ends_with(part);
    });
  }

  Condition test(const Expression<std::string>& subject, const std::string& text,
                 const std::function<bool(const std::string&)>& passes) {
    const bool negated = below(2) == 0;
    return derived<bool>(
        subject.text + (negated ? " NOT " : " ") + text, subject,
        [=](const std::string& value) { return passes(value) != negated; }, 4);
  }

  template <typename T>
  Condition null_test(const Expression<T>& subject) {
    const bool negated = below(2) == 0;
    return {subject.operand(4) + (negated ? " IS NOT NULL" : " is null"),
            [=](const Properties& m) { return subject.value(m).has_value() == negated; }, 4};
  }

  Expression<int> number() {
    const int rank = static_cast<int>(below(numbers.size()));
    Expression<int> value{one_of(numbers[rank]), [=](const Properties&) { return rank; }};
    if (below(2) == 0) {
      const Expression<std::string> source = property();
      value = derived<int>(source.text, source, &rank_of, 5);
    }
    return below(4) == 0 ? derived<int>("-" + value.text, value, std::negate{}, 5) : value;
  }

  Expression<std::string> property() {
    const std::string name = one_of(names);
    return {name, [=](const Properties& message) {
              return message.contains(name) ? std::optional{message.at(name)} : std::nullopt;
            }};
  }

  static Expression<std::string> text(const std::string& word) {
    return {literal(word), [=](const Properties&) { return word; }};
  }

  std::mt19937 random_{10911};
};

TEST(Sql92, AgreesWithTheModel) {
  Generator generate;
  std::map<Logic, int> outcomes;
  for (int round = 0; round < 5000; ++round) {
    const Condition condition = generate.condition(round % 5);
    SCOPED_TRACE(condition.text);
    const CompiledFilter filter = must(sql92(condition.text));
    const CompiledFilter negation = must(sql92("NOT (" + condition.text + ")"));
    for (int sample = 0; sample < 10; ++sample) {
      const Properties message = generate.message();
      const Logic expected = condition.value(message);
      ASSERT_EQ(filter.matches(message), expected == true) << testing::PrintToString(message);
      ASSERT_EQ(negation.matches(message), expected == false) << testing::PrintToString(message);
      ++outcomes[expected];
    }
  }
  for (const Logic outcome : {Logic{true}, Logic{false}, Logic{}}) {
    EXPECT_GT(outcomes[outcome], 5000) << "the expressions are too one-sided to prove much";
  }
}

TEST(Sql92, GarbageIsRefusedWithAPositionOrRunsWithoutFailing) {
  Generator generate;
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = generate.condition(round % 3).text;
    for (std::size_t edits = 1 + generate.below(1 + round % 10); edits > 0; --edits) {
      const std::string piece = generate.one_of(
          {std::string(1, static_cast<char>(generate.below(256))), "", "(", ")", "'", "-", "/*",
           "=", ",", ".", "e", " NOT ", " NULL ", " IS ", " IN ", " AND ", " 1 ", " 'x' ", " a "});
      const std::size_t start = generate.below(text.size() + 1);
      text.replace(start, generate.below(4), piece);
    }
    const Result<CompiledFilter> filter = sql92(text);
    if (filter) {
      ++accepted;
      ASSERT_NO_THROW(filter->matches(generate.message())) << text;
    } else {
      ASSERT_TRUE(filter.error().message.starts_with("at character ")) << text;
    }
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace keel::test
