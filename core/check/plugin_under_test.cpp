#include "check/plugin_under_test.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace keel::check {

const keel_setting* PluginUnderTest::setting(std::string_view name) const {
  const auto declared = plugin_->settings();
  const auto found =
      std::ranges::find_if(declared, [&](const keel_setting& one) { return one.name == name; });
  return found == declared.end() ? nullptr : &*found;
}

Result<kernel::Settings> PluginUnderTest::read_settings(std::vector<std::string> imposed) const {
  imposed.insert(imposed.begin(), settings_.begin(), settings_.end());
  kernel::ConfigValue table;
  for (const std::string& assignment : imposed) {
    if (const Status set = kernel::override_config(table, assignment); !set) return set.error();
  }
  return kernel::Settings::read(plugin_->settings(), table, plugin_->id().title());
}

Result<Host> PluginUnderTest::host(std::vector<std::string> imposed) {
  auto settings = read_settings(std::move(imposed));
  if (!settings) return settings.error();
  return hosts_
      .emplace_back(plugin_->id().title(), std::move(*settings),
                    kernel::Facilities{*this, clock_, counters_})
      .host();
}

Result<std::vector<conformance::FilterSubject>> PluginUnderTest::filters(
    Host host, std::vector<std::string> expressions) const {
  const auto compile = [this, host](std::string_view expression) {
    return conformance::FilterDriver::compile(plugin_->descriptor(), host, expression);
  };
  Status first_refusal;
  for (const char* common : {"region='eu'", "region ~ eu", "region", "10", "1,2,3", "*", ""}) {
    if (!expressions.empty()) break;
    const auto compiled = compile(common);
    if (compiled) expressions.emplace_back(common);
    if (!compiled && first_refusal) first_refusal = compiled.error();
  }
  if (expressions.empty()) {
    return Error{
        Cause::invalid_filter,
        fmt::format("create refuses every common expression ({}). Give one with --expression.",
                    first_refusal.error().message)};
  }
  std::vector<conformance::FilterSubject> subjects;
  subjects.reserve(expressions.size());
  for (const std::string& expression : expressions) subjects.push_back({compile, expression});
  return subjects;
}

}  // namespace keel::check
