// The grammar. Keywords ignore case.
//
//   any        = all { OR all }
//   all        = equality { AND equality }
//   equality   = comparison { ("=" | "<>") comparison | IS [NOT] NULL }
//   comparison = unary [ ("<" | "<=" | ">" | ">=") unary | [NOT] test ]
//   test       = BETWEEN unary AND unary | IN "(" text { "," text } ")"
//              | (CONTAINS | STARTSWITH | ENDSWITH) text
//   unary      = ("+" | "-") unary | NOT equality | "(" any ")" | value
//   value      = name | text | number | TRUE | FALSE | NULL
#pragma once

#include <keel/result.hpp>
#include <string_view>

#include "sql92/program.hpp"

namespace keel::sql92 {

/// Compiles all of `expression`, or refuses it with the position of a fault.
Result<Program> parse(std::string_view expression);

}  // namespace keel::sql92
