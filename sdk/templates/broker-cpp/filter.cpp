// [filter.prefix] is this broker's own plugin. It delivers the messages whose body starts with the
// expression, as in "prefix: urgent". `keel plugin new` has templates for the other kinds.

#include <keel/filter.hpp>
#include <string>

namespace {

struct BodyPrefix {
  static keel::Result<BodyPrefix> compile(keel::Host /*host*/, std::string_view expression) {
    return BodyPrefix{std::string{expression}};
  }

  bool matches(const keel::Candidate& message) const {
    return message.body().value_or("").starts_with(prefix);
  }

  std::string prefix;
};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::filter_plugin<BodyPrefix>(
      {.name = "prefix", .version = "0.1", .summary = "Matches the start of the body."});
}
