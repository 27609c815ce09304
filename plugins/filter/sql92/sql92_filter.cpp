// Delivers the messages whose properties make an SQL92 condition true.

#include <keel/filter.hpp>
#include <utility>

#include "sql92/parser.hpp"
#include "sql92/program.hpp"

namespace keel::sql92 {
namespace {

struct Sql92Filter {
  static constexpr bool has_bounded_cost = true;

  static Result<Sql92Filter> compile(Host /*host*/, std::string_view expression) {
    Result<Program> parsed = parse(expression);
    if (!parsed) return parsed.error();
    return Sql92Filter{std::move(*parsed)};
  }

  bool matches(const Candidate& message) const { return program.matches(message); }

  Program program;
};

}  // namespace
}  // namespace keel::sql92

const keel_plugin* keel_plugin_entry() {
  return keel::filter_plugin<keel::sql92::Sql92Filter>(
      {.name = "sql92",
       .version = KEEL_VERSION,
       .summary = "Selects messages by their properties, as in `region = 'eu' AND price > 10`."});
}
