// [filter.my_plugin] delivers the messages in which one property has one value. A client asks for
// it with the SQL92 expression "my_plugin: region=eu". <keel/filter.h> has the rules.

#include <keel/filter.hpp>
#include <string>

namespace {

struct PropertyFilter {
  /// Runs once for each expression, so slow work belongs here.
  static keel::Result<PropertyFilter> compile(keel::Host /*host*/, std::string_view expression) {
    const std::size_t equals = expression.find('=');
    if (equals == std::string_view::npos) {
      return keel::Error{keel::Cause::invalid_filter, "write NAME=VALUE, as in region=eu"};
    }
    return PropertyFilter{std::string{expression.substr(0, equals)},
                          std::string{expression.substr(equals + 1)}};
  }

  /// Runs for each message, on one of this plugin's own threads. It must return within 3 s.
  bool matches(const keel::Candidate& message) const { return message.property(name) == value; }

  std::string name;
  std::string value;
};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::filter_plugin<PropertyFilter>(
      {.name = "my_plugin", .version = "0.1", .summary = "Matches one property."});
}
