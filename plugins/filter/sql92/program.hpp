// A compiled expression: a tree of small nodes in one array, whose types have been checked.
#pragma once

#include <cstdint>
#include <keel/filter.hpp>
#include <string>
#include <vector>

#include "sql92/number.hpp"

namespace keel::sql92 {

enum class Truth : std::uint8_t { no, unknown, yes };

/// The outcomes of a comparison that make it true, as bits: `<=` is `less | equal`.
using Outcomes = std::uint8_t;
namespace outcome {
constexpr Outcomes less = 1;
constexpr Outcomes equal = 2;
constexpr Outcomes greater = 4;
}  // namespace outcome

using Index = std::uint32_t;

enum class Op : std::uint8_t {
  property,         // The property named texts[left].
  text,             // texts[left]
  number,           // numbers[left]
  truth,            // Truth(left)
  minus,            // -nodes[left]
  negation,         // NOT nodes[left]
  all,              // AND of the `count` nodes listed from operands[right] on.
  any,              // OR of the same.
  compare_texts,    // nodes[left] against nodes[right], both read as text,
  compare_numbers,  // as numbers,
  compare_truths,   // or as truths.
  is_null,          // nodes[left] IS NULL
  in,               // nodes[left] is among the `count` sorted texts from texts[right] on.
  contains,         // nodes[left] CONTAINS texts[right]
  starts_with,
  ends_with,
};

struct Node {
  Op op;
  Outcomes outcomes = 0;
  Index left = 0;
  Index right = 0;
  Index count = 0;
};

struct Program {
  /// Allocates nothing and cannot fail. It recurses as deep as the tree, which `parse` bounds.
  bool matches(const Candidate& message) const;

  std::vector<Node> nodes;
  std::vector<Index> operands;
  std::vector<std::string> texts;
  std::vector<Number> numbers;
  Index root = 0;
};

}  // namespace keel::sql92
