// A shipped filter, loaded from its library.
#pragma once

#include <keel/conformance/filter_driver.hpp>
#include <vector>

#include "support/plugin_rig.hpp"

namespace keel::test {

using Properties = decltype(conformance::Sample::properties);

class CompiledFilter {
 public:
  /// Loads the plugin once; the result compiles expressions with it.
  static auto compiler(std::string_view plugin_table) {
    static PluginRig rig;
    const keel_plugin& plugin = PluginRig::load(plugin_table);
    return
        [&plugin, host = rig.host(plugin)](std::string_view expression) -> Result<CompiledFilter> {
          // An exact copy that is gone before any match, so that a sanitizer sees a stray read.
          const std::vector<char> borrowed{expression.begin(), expression.end()};
          auto driver =
              conformance::FilterDriver::compile(plugin, host, {borrowed.data(), borrowed.size()});
          if (!driver) return driver.error();
          return CompiledFilter{std::move(*driver)};
        };
  }

  /// The tag is the property TAGS. Throws if the filter fails.
  bool matches(Properties properties) const {
    return conformance::value_of(driver_.matches({std::move(properties)}));
  }

  const std::vector<std::string_view>& tags() const { return driver_.tags(); }

 private:
  explicit CompiledFilter(conformance::FilterDriver driver) : driver_(std::move(driver)) {}

  conformance::FilterDriver driver_;
};

inline Result<CompiledFilter> sql92(std::string_view expression) {
  static const auto compile = CompiledFilter::compiler("filter.sql92");
  return compile(expression);
}

}  // namespace keel::test
