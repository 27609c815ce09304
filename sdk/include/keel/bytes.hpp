// Reads and writes big-endian numbers and the byte strings that follow them.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace keel {
namespace detail {

template <std::integral T>
constexpr T swap_big_endian(T value) {
  const auto bits = static_cast<std::make_unsigned_t<T>>(value);
  if constexpr (sizeof(T) == 1 || std::endian::native == std::endian::big) {
    return value;
  } else if constexpr (sizeof(T) == 2) {
    return static_cast<T>(__builtin_bswap16(bits));
  } else if constexpr (sizeof(T) == 4) {
    return static_cast<T>(__builtin_bswap32(bits));
  } else {
    return static_cast<T>(__builtin_bswap64(bits));
  }
}

}  // namespace detail

template <std::integral T>
T load_big_endian(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return detail::swap_big_endian(value);
}

template <std::integral T>
void store_big_endian(char* at, std::type_identity_t<T> value) {
  value = detail::swap_big_endian(value);
  std::memcpy(at, &value, sizeof value);
}

template <std::integral T>
void append_big_endian(std::string& out, std::type_identity_t<T> value) {
  char bytes[sizeof value];
  store_big_endian<T>(bytes, value);
  out.append(bytes, sizeof value);
}

/// Appends the size of `bytes` as a `Size`, which must be able to hold it, and then the bytes.
template <std::unsigned_integral Size>
void append_sized(std::string& out, std::string_view bytes) {
  append_big_endian<Size>(out, static_cast<Size>(bytes.size()));
  out += bytes;
}

/// Reads untrusted bytes. Past their end it returns zeros and empty views, and `ok` turns false,
/// so a caller checks once, after reading everything.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(std::size_t size) {
    if (size > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <std::integral T>
  T number() {
    const std::string_view taken = bytes(sizeof(T));
    return taken.empty() ? T{} : load_big_endian<T>(taken.data());
  }

  template <std::unsigned_integral Size>
  std::string_view sized() {
    return bytes(number<Size>());
  }

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  bool ok() const { return ok_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace keel
