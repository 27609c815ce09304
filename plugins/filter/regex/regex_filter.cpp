// Delivers the messages in which a property holds a match of a pattern: "region ~ ^eu-".

#include <re2/re2.h>

#include <algorithm>
#include <cstdint>
#include <keel/filter.hpp>
#include <memory>
#include <string>
#include <utility>

namespace keel::regex {
namespace {

/// For one pattern's program and caches together. Clients choose the patterns.
constexpr std::int64_t max_memory_kib = 256;

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

class RegexFilter {
 public:
  static constexpr bool has_bounded_cost = true;

  static Result<RegexFilter> compile(Host /*host*/, std::string_view expression) {
    const std::size_t tilde = expression.find('~');
    const std::string_view property = trim(expression.substr(0, tilde));
    if (tilde == std::string_view::npos || property.empty() ||
        property.find(' ') != std::string_view::npos) {
      return Error{Cause::invalid_filter,
                   "it does not start with one property's name and a ~. Write PROPERTY ~ PATTERN, "
                   "as in region ~ ^eu-"};
    }

    RE2::Options options;
    options.set_log_errors(false);
    options.set_never_capture(true);
    options.set_max_mem(max_memory_kib << 10);
    auto pattern = std::make_unique<RE2>(std::string{trim(expression.substr(tilde + 1))}, options);
    if (pattern->error_code() == RE2::ErrorPatternTooLarge) {
      return Error{Cause::invalid_filter, "the pattern needs more than " +
                                              std::to_string(max_memory_kib) +
                                              " KiB. Shorten it, or lower its repeat counts."};
    }
    if (!pattern->ok()) {
      return Error{Cause::invalid_filter,
                   "the pattern is not in RE2's syntax: " + pattern->error()};
    }
    return RegexFilter{property, std::move(pattern)};
  }

  bool matches(const Candidate& message) const {
    const auto value = message.property(property_);
    // The type of RE2's views differs between its releases.
    return value && RE2::PartialMatch({value->data(), value->size()}, *pattern_);
  }

  static std::size_t memory_bytes() { return max_memory_kib << 10; }

 private:
  RegexFilter(std::string_view property, std::unique_ptr<RE2> pattern)
      : property_(property), pattern_(std::move(pattern)) {}

  std::string property_;
  std::unique_ptr<RE2> pattern_;
};

}  // namespace
}  // namespace keel::regex

const keel_plugin* keel_plugin_entry() {
  return keel::filter_plugin<keel::regex::RegexFilter>(
      {.name = "regex",
       .version = KEEL_VERSION,
       .summary =
           "Selects messages by a regular expression on one property, as in `region ~ ^eu-`."});
}
