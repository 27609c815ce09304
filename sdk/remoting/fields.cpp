#include "remoting/fields.hpp"

#include <fmt/core.h>

#include <string>

namespace keel::remoting {

std::optional<std::string_view> Fields::search(std::string_view name) const {
  for (std::size_t count = size_; count > 0; --count) {
    if (fields_[count - 1].name == name) return fields_[count - 1].value;
  }
  return std::nullopt;
}

void FieldReader::fail_missing(std::string_view name) {
  if (!ok()) return;
  status_ = Error{Cause::invalid_argument,
                  fmt::format("the header lacks the required field \"{}\"", name)};
}

void FieldReader::fail_malformed(std::string_view name, std::string_view value, std::int64_t least,
                                 std::uint64_t most) {
  if (!ok()) return;
  constexpr std::size_t longest_shown = 64;
  const bool is_boolean = most == 1;
  const std::string wanted =
      is_boolean ? "true or false" : fmt::format("a whole number from {} to {}", least, most);
  status_ =
      Error{Cause::invalid_argument, fmt::format(R"(the header field "{}" is "{}", but must be {})",
                                                 name, value.substr(0, longest_shown), wanted)};
}

}  // namespace keel::remoting
