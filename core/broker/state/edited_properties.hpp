#pragma once

#include <keel/message.hpp>
#include <string>
#include <string_view>

namespace keel::broker {

/// The properties for a copy of a message.
class EditedProperties {
 public:
  explicit EditedProperties(std::string_view original, std::string_view without = {}) {
    while (const auto next = next_property(original)) {
      if (next->name != without) append_property(text_, next->name, next->value);
    }
  }

  /// Unless it is there already. If there is no room it is left out, so that no copy can fail.
  EditedProperties& add(std::string_view name, std::string_view value) {
    const bool fits = text_.size() + name.size() + value.size() + 2 <= max_properties_bytes;
    if (fits && !value.empty() && find_property(text_, name).empty()) {
      append_property(text_, name, value);
    }
    return *this;
  }

  std::string_view text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace keel::broker
