// Delivers the messages whose tag is one of those in "a || b || c".

#include <algorithm>
#include <functional>
#include <keel/filter.hpp>
#include <set>
#include <string>
#include <vector>

namespace keel::tag {
namespace {

/// As Java's String.trim, which clients apply to each tag.
std::string_view trim(std::string_view text) {
  const auto is_blank = [](unsigned char c) { return c <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

class TagFilter {
 public:
  static constexpr bool has_bounded_cost = true;

  static Result<TagFilter> compile(Host /*host*/, std::string_view expression) {
    TagFilter filter;
    if (trim(expression).empty() || trim(expression) == "*") return filter;

    constexpr std::string_view separator = "||";
    while (!expression.empty()) {
      const std::string_view part = expression.substr(0, expression.find(separator));
      expression.remove_prefix(std::min(part.size() + separator.size(), expression.size()));
      if (const std::string_view tag = trim(part); !tag.empty()) filter.tags_.emplace(tag);
    }
    if (filter.tags_.empty()) {
      return Error{Cause::invalid_filter, R"(it names no tag. Write "a || b", or "*" for all.)"};
    }
    for (const std::string& tag : filter.tags_) filter.views_.push_back(to_bytes(tag));
    return filter;
  }

  bool matches(const Candidate& message) const {
    return tags_.empty() || tags_.contains(message.tag());
  }

  std::span<const keel_bytes> tags() const { return views_; }

 private:
  std::set<std::string, std::less<>> tags_;  // Empty: all.
  std::vector<keel_bytes> views_;            // Into the nodes of `tags_`, which a move keeps.
};

}  // namespace
}  // namespace keel::tag

const keel_plugin* keel_plugin_entry() {
  return keel::filter_plugin<keel::tag::TagFilter>(
      {.name = "tag",
       .version = KEEL_VERSION,
       .summary = "Selects messages by their tag, as in `a || b`."});
}
