// The rule for names in <keel/archive.hpp>. A name that follows it is safe in a path and in a URL.
#pragma once

#include <fmt/core.h>

#include <keel/archive.hpp>
#include <string_view>

namespace keel::archive {

/// Whether some name starts with `text`.
inline bool is_name_prefix(std::string_view text) {
  return text.size() <= max_object_name_bytes && !text.starts_with('/') &&
         text.find("//") == std::string_view::npos &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-/") == std::string_view::npos;
}

inline bool is_object_name(std::string_view text) {
  return !text.empty() && !text.ends_with('/') && is_name_prefix(text);
}

inline Status check_name(std::string_view name) {
  if (is_object_name(name)) return {};
  return Error{Cause::invalid_argument,
               fmt::format("\"{}\" cannot name an archived object. Use up to {} lower-case "
                           "letters, digits and dashes, with single slashes between them.",
                           name.substr(0, max_object_name_bytes), max_object_name_bytes)};
}

inline Status check_put(std::string_view name, std::string_view bytes) {
  if (bytes.size() <= max_object_bytes) return check_name(name);
  return Error{
      Cause::invalid_argument,
      fmt::format("an archived object holds at most 1 GiB, but this has {} bytes.", bytes.size())};
}

inline Error too_short(std::string_view object, std::uint64_t offset, std::size_t size) {
  return {Cause::damaged,
          fmt::format("{} is too short to hold {} bytes at offset {}.", object, size, offset)};
}

/// A range that no object can hold needs no request, and no memory.
inline Status check_read(std::string_view name, std::uint64_t offset, std::size_t size) {
  if (Status named = check_name(name); !named) return named;
  if (size == 0) return Error{Cause::invalid_argument, "a read must ask for at least one byte."};
  if (size > max_object_bytes || offset > max_object_bytes - size)
    return too_short(name, offset, size);
  return {};
}

}  // namespace keel::archive
