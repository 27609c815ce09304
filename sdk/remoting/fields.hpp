// The named values of a header (`extFields`), and typed access to them.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <keel/result.hpp>
#include <limits>
#include <optional>
#include <string_view>

#include "remoting/scalars.hpp"

namespace keel::remoting {

struct Field {
  std::string_view name;
  std::string_view value;
};

/// A fixed-size table of borrowed fields. Of two with one name, the later is found.
class Fields {
 public:
  /// The largest request of any known client has about 25, signature included.
  static constexpr std::size_t capacity = 64;

  void clear() {
    size_ = 0;
    count_at_letter_ = {};
  }

  /// False if the table is full.
  [[nodiscard]] bool add(std::string_view name, std::string_view value) {
    if (size_ == capacity) return false;
    fields_[size_++] = {name, value};
    if (is_letter(name)) count_at_letter_[name[0] - 'a'] = size_;
    return true;
  }

  std::optional<std::string_view> find(std::string_view name) const {
    if (!is_letter(name)) return search(name);
    const std::uint8_t count = count_at_letter_[name[0] - 'a'];
    if (count == 0) return std::nullopt;
    return fields_[count - 1].value;
  }

  const Field* begin() const { return fields_.data(); }
  const Field* end() const { return fields_.data() + size_; }
  std::size_t size() const { return size_; }

 private:
  static bool is_letter(std::string_view name) {
    return name.size() == 1 && name[0] >= 'a' && name[0] <= 'z';
  }

  std::optional<std::string_view> search(std::string_view name) const;

  std::array<Field, capacity> fields_;
  // A send names its fields "a" to "n", so those are indexed: position + 1, or 0 if absent.
  std::array<std::uint8_t, 26> count_at_letter_{};
  std::uint8_t size_ = 0;
};

/// Reads fields as text, integers or `bool`. A missing or malformed one reads as zero or empty and
/// the first such error is kept, so a handler reads all that it needs and checks once:
///
///     FieldReader read{request.fields};
///     const auto topic = read.text("topic");
///     const auto queue = read.required<std::int32_t>("queueId");
///     if (!read.ok()) return read.error();
class FieldReader {
 public:
  explicit FieldReader(const Fields& fields) : fields_(fields) {}

  /// A text that must be there.
  std::string_view text(std::string_view name) {
    const auto value = fields_.find(name);
    if (!value) fail_missing(name);
    return value.value_or(std::string_view{});
  }

  std::string_view text_or(std::string_view name, std::string_view fallback = {}) const {
    return fields_.find(name).value_or(fallback);
  }

  template <std::integral T>
  T required(std::string_view name) {
    return parse<T>(name, text(name)).value_or(T{});
  }

  /// Nothing if it is absent or empty. A malformed one is still an error.
  template <std::integral T>
  std::optional<T> optional(std::string_view name) {
    const std::string_view value = text_or(name);
    return value.empty() ? std::nullopt : parse<T>(name, value);
  }

  bool ok() const { return status_.ok(); }
  const Error& error() const { return status_.error(); }

 private:
  template <std::integral T>
  std::optional<T> parse(std::string_view name, std::string_view value) {
    if constexpr (std::same_as<T, bool>) {
      // Apache's C++ client writes some booleans as digits.
      if (value == "0" || value == "1") return value == "1";
    }
    const std::optional<T> parsed = parse_scalar<T>(value);
    if (!parsed)
      fail_malformed(name, value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    return parsed;
  }

  void fail_missing(std::string_view name);
  void fail_malformed(std::string_view name, std::string_view value, std::int64_t least,
                      std::uint64_t most);

  const Fields& fields_;
  Status status_;
};

}  // namespace keel::remoting
