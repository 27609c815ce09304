// [interceptor.require]: refuses a message that lacks one of the given properties, or has no key.

#include <array>
#include <keel/interceptor.hpp>
#include <string>
#include <vector>

namespace keel::require {
namespace {

/// So that the cost of one call is bounded.
constexpr std::size_t max_properties = 64;

Error mistake(std::string what) { return {Cause::invalid_argument, std::move(what)}; }

struct RequireInterceptor {
  static constexpr bool has_bounded_cost = true;

  static Result<RequireInterceptor> create(Host host) {
    RequireInterceptor created{host.texts("properties"), host.flag("keys")};
    if (created.properties.empty() && !created.needs_key) {
      return mistake(R"(it requires nothing. Set properties = ["NAME"], or keys = true.)");
    }
    if (created.properties.size() > max_properties) {
      return mistake("properties has " + std::to_string(created.properties.size()) +
                     " names. List at most " + std::to_string(max_properties) + ".");
    }
    for (const std::string_view name : created.properties) {
      if (name.empty() || name.starts_with(' ') || name.ends_with(' ')) {
        return mistake("properties lists \"" + std::string{name} +
                       "\". Write a name, with no space around it.");
      }
    }
    return created;
  }

  Status intercept(const Send& send) const {
    std::string lacking;
    const auto add = [&](const std::string& what) {
      lacking += (lacking.empty() ? "" : " and ") + what;
    };
    for (const std::string_view name : properties) {
      if (!send.property(name)) add("the property \"" + std::string{name} + '"');
    }
    // Keys are separated by spaces, so spaces alone are no key.
    if (needs_key && send.property(property::keys).value_or("").find_first_not_of(' ') ==
                         std::string_view::npos) {
      add("a key");
    }
    if (lacking.empty()) return {};
    return refuse_send("the message lacks " + lacking + ". Set that, and send it again.");
  }

  std::vector<std::string_view> properties;
  bool needs_key = false;
};

constexpr auto settings = std::to_array<keel_setting>({
    {"properties", KEEL_SETTING_LIST, nullptr,
     "The properties that each message must have. List at most 64. To require a tag, list the "
     "property TAGS."},
    {"keys", KEEL_SETTING_BOOLEAN, "false", "Whether each message must have at least one key."},
});

}  // namespace
}  // namespace keel::require

const keel_plugin* keel_plugin_entry() {
  return keel::interceptor_plugin<keel::require::RequireInterceptor>(
      {.name = "require",
       .version = KEEL_VERSION,
       .summary = "Refuses messages that lack given properties, or have no key.",
       .settings = keel::require::settings});
}
