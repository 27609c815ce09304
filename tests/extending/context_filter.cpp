// Selects the messages whose description, as in "g 0 3 1 a=b", starts with the expression.

#include <keel/filter.hpp>
#include <string>

namespace {

struct Context {
  static keel::Result<Context> compile(keel::Host /*host*/, std::string_view expression) {
    return Context{std::string{expression.substr(expression.find_first_not_of(' '))}};
  }

  keel::Result<bool> matches(const keel::Candidate& message) const {
    if (message.born_ms() <= 0 || message.stored_ms() < message.born_ms()) return false;
    std::string text = std::string{message.group()} + " " + std::to_string(message.queue_id()) +
                       " " + std::to_string(message.offset()) + " " +
                       std::to_string(message.attempt());
    for (const auto& [name, value] : message.properties()) {
      if (name.size() == 1) text.append(" ").append(name).append("=").append(value);
    }
    return text.starts_with(wanted);
  }

  std::string wanted;
};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::filter_plugin<Context>({.name = "context", .version = "1", .summary = "For tests."});
}
