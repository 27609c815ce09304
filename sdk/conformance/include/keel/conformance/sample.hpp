// A message that a test shows to a filter or an interceptor.
#pragma once

#include <iterator>
#include <keel/host.hpp>
#include <map>
#include <optional>
#include <string>

namespace keel::conformance {

struct Sample {
  /// The tag is TAGS, and the keys are KEYS.
  std::map<std::string, std::string, std::less<>> properties = {};
  /// Unset: it cannot be decompressed.
  std::optional<std::string> body = "";
  /// The rest are as in keel_message.
  std::string topic = "orders";
  std::string group = "billing";
  std::int32_t queue_id = 0;
  std::int32_t attempt = 1;
  QueueOffset offset = 0;
  TimeMs born_ms = 1'700'000'000'000;
  TimeMs stored_ms = 1'700'000'000'000;

  std::string_view property(std::string_view name) const {
    const auto found = properties.find(name);
    return found == properties.end() ? std::string_view{""} : found->second;
  }
};

/// The entries that keel_message and keel_send share. Their `self` is a Sample.
struct SampleAccess {
  static int property(void* self, keel_bytes name, keel_bytes* value) {
    const Sample& sample = *static_cast<const Sample*>(self);
    *value = to_bytes(sample.property(to_view(name)));
    return sample.properties.contains(to_view(name)) ? 1 : 0;
  }

  static int next_property(void* self, std::size_t* cursor, keel_bytes* name, keel_bytes* value) {
    const auto& properties = static_cast<const Sample*>(self)->properties;
    if (*cursor >= properties.size()) return 0;
    const auto next = std::next(properties.begin(), static_cast<std::ptrdiff_t>((*cursor)++));
    *name = to_bytes(next->first);
    *value = to_bytes(next->second);
    return 1;
  }

  static int body(void* self, keel_bytes* body) {
    const Sample& sample = *static_cast<const Sample*>(self);
    if (sample.body) *body = to_bytes(*sample.body);
    return sample.body ? 1 : 0;
  }
};

}  // namespace keel::conformance
