// Calls a filter's library through its C table, as the broker does.
#pragma once

#include <keel/filter.h>

#include <functional>
#include <keel/result.hpp>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "support/plugin_rig.hpp"

namespace keel::test {

using Properties = std::map<std::string, std::string, std::less<>>;

class CompiledFilter {
 public:
  /// Loads the plugin once; the result compiles expressions with it.
  static auto compiler(std::string_view plugin_table) {
    static PluginRig rig;
    const keel_plugin& plugin = PluginRig::load(plugin_table);
    return [table = static_cast<const keel_filter*>(plugin.table),
            host = rig.host(plugin)](std::string_view expression) -> Result<CompiledFilter> {
      // An exact copy that is gone before any match, so that a sanitizer sees a stray read.
      const std::vector<char> borrowed{expression.begin(), expression.end()};
      keel_error error{};
      void* const self = table->create(&host.table(), {borrowed.data(), borrowed.size()}, &error);
      if (self == nullptr) return Error{Cause::invalid_filter, error.text};
      return CompiledFilter{*table, self};
    };
  }

  /// The tag is the property TAGS. Throws if the filter fails.
  bool matches(Properties properties) const {
    const auto tag = properties.find("TAGS");
    const keel_message message{
        .struct_size = sizeof(keel_message),
        .self = &properties,
        .topic = to_bytes("orders"),
        .tag = tag == properties.end() ? to_bytes("") : to_bytes(tag->second),
        .property = find_in};
    keel_error error{};
    const keel_verdict verdict = table_->match(self_.get(), &message, &error);
    if (verdict == KEEL_VERDICT_FAILED) throw std::runtime_error(error.text);
    return verdict == KEEL_VERDICT_DELIVER;
  }

  std::vector<std::string_view> tags() const {
    const keel_bytes* first = nullptr;
    const std::size_t count = table_->tags(self_.get(), &first);
    std::vector<std::string_view> views;
    for (const keel_bytes tag : std::span{first, count}) views.push_back(to_view(tag));
    return views;
  }

 private:
  CompiledFilter(const keel_filter& table, void* self)
      : table_(&table), self_(self, table.destroy) {}

  static int find_in(void* self, keel_bytes name, keel_bytes* value) {
    const Properties& properties = *static_cast<const Properties*>(self);
    const auto found = properties.find(to_view(name));
    if (found == properties.end()) return 0;
    *value = to_bytes(found->second);
    return 1;
  }

  const keel_filter* table_;
  std::unique_ptr<void, void (*)(void*)> self_;
};

inline Result<CompiledFilter> sql92(std::string_view expression) {
  static const auto compile = CompiledFilter::compiler("filter.sql92");
  return compile(expression);
}

}  // namespace keel::test
