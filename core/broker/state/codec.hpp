// Encodes the keys and values of the broker's tables.
//
// Numbers are big-endian, texts, lists and maps follow a 32-bit count, and a struct is the members
// that its `fields` function lists. Decoding leaves the members for which no bytes remain at their
// defaults, so a stored struct may grow at its end.
#pragma once

#include <concepts>
#include <cstdint>
#include <keel/bytes.hpp>
#include <map>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace keel::broker {

/// Specialize it with `static auto fields(auto& value)`, which returns a std::tie.
template <typename T>
struct Stored {
  static auto fields(auto& value) { return T::fields(value); }
};

using TextMap = std::map<std::string, std::string>;

template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

template <typename T>
void encode(std::string& out, const T& value) {
  if constexpr (std::same_as<T, bool> || std::is_enum_v<T>) {
    static_assert(sizeof value == 1);
    out += static_cast<char>(value);
  } else if constexpr (std::integral<T>) {
    append_big_endian<T>(out, value);
  } else if constexpr (std::same_as<T, std::string>) {
    append_sized<std::uint32_t>(out, value);
  } else if constexpr (std::same_as<T, TextMap>) {
    encode(out, static_cast<std::uint32_t>(value.size()));
    for (const auto& [name, text] : value) {
      encode(out, name);
      encode(out, text);
    }
  } else if constexpr (List<T>) {
    encode(out, static_cast<std::uint32_t>(value.size()));
    for (const auto& item : value) encode(out, item);
  } else if constexpr (requires { value.needed_fields(); }) {
    // The rest are at their defaults. Only the last part of a row may be cut short like this.
    const std::size_t needed = value.needed_fields();
    std::size_t index = 0;
    const auto encode_if_needed = [&](const auto& field) {
      if (index++ < needed) encode(out, field);
    };
    std::apply([&](const auto&... field) { (encode_if_needed(field), ...); }, T::fields(value));
  } else {
    std::apply([&](const auto&... field) { (encode(out, field), ...); }, Stored<T>::fields(value));
  }
}

template <typename T>
void decode(ByteReader& in, T& value) {
  if (in.at_end()) return;
  if constexpr (std::same_as<T, bool> || std::is_enum_v<T>) {
    value = static_cast<T>(in.number<std::uint8_t>());
  } else if constexpr (std::integral<T>) {
    value = in.number<T>();
  } else if constexpr (std::same_as<T, std::string>) {
    value = in.sized<std::uint32_t>();
  } else if constexpr (std::same_as<T, TextMap>) {
    for (auto left = in.number<std::uint32_t>(); left > 0 && in.ok(); --left) {
      std::string name{in.sized<std::uint32_t>()};
      value[std::move(name)] = in.sized<std::uint32_t>();
    }
  } else if constexpr (List<T>) {
    for (auto left = in.number<std::uint32_t>(); left > 0 && in.ok() && !in.at_end(); --left) {
      decode(in, value.emplace_back());
    }
  } else {
    std::apply([&](auto&... field) { (decode(in, field), ...); }, Stored<T>::fields(value));
  }
}

}  // namespace keel::broker
