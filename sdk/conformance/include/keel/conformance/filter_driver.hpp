// Calls a filter through its C table, as a broker does.
#pragma once

#include <keel/filter.h>

#include <keel/conformance/calls.hpp>
#include <keel/conformance/sample.hpp>
#include <keel/host.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace keel::conformance {

/// Ownership: it owns one compiled expression. The host must outlive it.
class FilterDriver {
 public:
  static Result<FilterDriver> compile(const keel_plugin& plugin, Host host,
                                      std::string_view expression) {
    const auto& table = *static_cast<const keel_filter*>(plugin.table);
    keel_error error{};
    void* const self =
        call_entry("create", table.create, &host.table(), to_bytes(expression), &error);
    if (self == nullptr) return Error{Cause::invalid_filter, reason_of("create", error)};
    return FilterDriver{table, self};
  }

  Result<bool> matches(const Sample& sample) const {
    const keel_message message{.struct_size = sizeof(keel_message),
                               .self = const_cast<Sample*>(&sample),
                               .topic = to_bytes(sample.topic),
                               .tag = to_bytes(sample.property("TAGS")),
                               .keys = to_bytes(sample.property("KEYS")),
                               .property = SampleAccess::property,
                               .body = SampleAccess::body,
                               .group = to_bytes(sample.group),
                               .queue_id = sample.queue_id,
                               .attempt = sample.attempt,
                               .offset = sample.offset,
                               .born_ms = sample.born_ms,
                               .stored_ms = sample.stored_ms,
                               .next_property = SampleAccess::next_property};
    keel_error error;
    error.text[0] = '\0';
    const keel_verdict verdict = call_entry("match", table_->match, self_.get(), &message, &error);
    if (verdict == KEEL_VERDICT_DELIVER || verdict == KEEL_VERDICT_SKIP)
      return verdict == KEEL_VERDICT_DELIVER;
    if (verdict == KEEL_VERDICT_FAILED) return Error{Cause::internal, reason_of("match", error)};
    throw std::runtime_error("match returned " + std::to_string(verdict) +
                             ", which is no keel_verdict");
  }

  /// Empty if any tag may match.
  const std::vector<std::string_view>& tags() const { return tags_; }

 private:
  FilterDriver(const keel_filter& table, void* self) : table_(&table), self_(self, table.destroy) {
    const keel_bytes* first = nullptr;
    const std::size_t count =
        table.tags == nullptr ? 0 : call_entry("tags", table.tags, self, &first);
    for (const keel_bytes tag : std::span{first, count}) tags_.push_back(to_view(tag));
  }

  const keel_filter* table_;
  std::unique_ptr<void, void (*)(void*)> self_;
  std::vector<std::string_view> tags_;
};

}  // namespace keel::conformance
