// A struct in remoting/requests describes one request or reply, with one line for each field:
//
//     struct CommitOffset {
//       static constexpr RequestCode code = RequestCode::commit_offset;
//       Required<"consumerGroup"> group;
//       QueueFields queue;
//       Required<"commitOffset", QueueOffset> next;
//     };
//
// Clients and the server write and read it with the functions below. A nested struct adds its
// fields, and a plain `std::string_view` is the frame's body. Texts are borrowed: from the caller
// when writing, and from the frame or the JSON document when reading.
#pragma once

#include <boost/pfr/core.hpp>
#include <optional>
#include <vector>

#include "remoting/command.hpp"
#include "remoting/frame_writer.hpp"
#include "remoting/json_reader.hpp"
#include "remoting/json_writer.hpp"

namespace keel::remoting {

/// A string literal as a template argument.
struct FieldName {
  constexpr FieldName(const char* literal) {
    for (; literal[size] != 0; ++size) text.at(size) = literal[size];
  }
  constexpr std::string_view view() const { return {text.data(), size}; }

  std::array<char, 24> text{};
  std::size_t size = 0;
};

namespace detail {

enum FieldRule : unsigned { required = 1, omitted_if_unset = 2, never_read = 4, in_json = 8 };

/// Lets a class derive from a number.
template <typename T>
struct Number {
  Number() = default;
  explicit Number(T value) : number(value) {}
  operator T() const { return number; }
  T number{};
};

template <typename T>
using BaseFor = std::conditional_t<std::integral<T>, Number<T>, T>;

/// A `T` that knows its name on the wire. It converts to and from a `T`.
template <FieldName given_name, typename T, unsigned rules>
struct Described : BaseFor<T> {
  using Type = T;
  static constexpr std::string_view name = given_name.view();
  static constexpr bool is(FieldRule rule) { return (rules & rule) != 0; }

  using Base = BaseFor<T>;
  using Base::Base;
  Described() = default;
  template <std::convertible_to<T> U>
  Described(const U& value) : Base(static_cast<T>(value)) {}
};

template <typename T>
concept IsDescribed = requires { T::is(required); };
template <typename T>
concept IsRead = IsDescribed<T> && !T::is(never_read);
template <typename T>
concept IsOptional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept IsList = std::same_as<T, std::vector<typename T::value_type>>;

}  // namespace detail

// The fields of a header. Reading one that is absent fails if it is Required, and otherwise keeps
// its default. IfSet is not written while it is zero, false or empty. Only Apache's programs need
// those that are WriteOnly, so Keel does not read them.
template <FieldName name, typename T = std::string_view>
using Required = detail::Described<name, T, detail::required>;
template <FieldName name, typename T = std::string_view>
using Optional = detail::Described<name, T, 0>;
template <FieldName name, typename T = std::string_view>
using IfSet = detail::Described<name, T, detail::omitted_if_unset>;
template <FieldName name, typename T = std::string_view>
using WriteOnly = detail::Described<name, T, detail::never_read>;
template <FieldName name, typename T = std::string_view>
using WriteOnlyIfSet = detail::Described<name, T, detail::never_read | detail::omitted_if_unset>;

// The members of a JSON body. A struct that starts with one has no header fields. One that is
// absent or malformed keeps its default, and an empty std::optional is not written.
template <FieldName name, typename T = std::string_view>
using JsonField = detail::Described<name, T, detail::in_json>;
template <FieldName name, typename T = std::string_view>
using WriteOnlyJsonField = detail::Described<name, T, detail::in_json | detail::never_read>;

namespace requests {

/// A request without fields.
struct Plain {
  RequestCode code;
  std::string_view body;
};

/// A request whose only field is a name.
template <RequestCode given_code, FieldName field>
struct OneName {
  static constexpr RequestCode code = given_code;
  Required<field> name;
};

}  // namespace requests

template <typename T>
concept IsJsonObject =
    std::is_aggregate_v<T> && boost::pfr::tuple_element_t<0, T>::is(detail::in_json);

template <typename T>
void to_json(JsonWriter& json, const T& value) {
  if constexpr (IsJsonObject<T>) {
    json.begin_object();
    boost::pfr::for_each_field(value, [&]<typename F>(const F& field) {
      if constexpr (requires { field.has_value(); }) {
        if (field) to_json(json.key(F::name), *field);
      } else if constexpr (detail::IsDescribed<F>) {
        to_json<typename F::Type>(json.key(F::name), field);
      }
    });
    json.end_object();
  } else if constexpr (detail::IsList<T>) {
    json.begin_array();
    for (const auto& item : value) to_json(json, item);
    json.end_array();
  } else {
    json.value(value);
  }
}

template <typename T>
T from_json(JsonValue json, T value = {}) {
  if (json.is_null()) return value;
  if constexpr (IsJsonObject<T>) {
    boost::pfr::for_each_field(value, [&]<typename F>(F& field) {
      if constexpr (detail::IsRead<F>) field = from_json<typename F::Type>(json[F::name], field);
    });
  } else if constexpr (detail::IsList<T>) {
    for (const JsonValue item : json.items())
      value.push_back(from_json<typename T::value_type>(item));
  } else if constexpr (detail::IsOptional<T>) {
    value = from_json<typename T::value_type>(json);
  } else if constexpr (std::integral<T>) {
    value = json.as<T>().value_or(value);
  } else {
    value = json.text();
  }
  return value;
}

namespace detail {

// These are flattened, so that a struct costs the message path no more than a call for each field.
template <typename F>
[[gnu::flatten]] inline void write_field(FrameWriter& frame, const F& field) {
  if constexpr (IsDescribed<F>) {
    const typename F::Type value = field;
    if constexpr (IsOptional<typename F::Type>) {
      if (value) frame.field(F::name, *value);
    } else if (!F::is(omitted_if_unset) || value != typename F::Type{}) {
      frame.field(F::name, value);
    }
  } else if constexpr (std::is_aggregate_v<F>) {
    boost::pfr::for_each_field(field, [&](const auto& inner) { write_field(frame, inner); });
  }
}

template <IsDescribed F, typename T = typename F::Type>
T read_value(FieldReader& read, const F& field) {
  if constexpr (IsOptional<T>) {
    return read.optional<typename T::value_type>(F::name);
  } else if constexpr (std::integral<T>) {
    return F::is(required) ? read.required<T>(F::name) : read.optional<T>(F::name).value_or(field);
  } else {
    return F::is(required) ? read.text(F::name) : read.text_or(F::name, field);
  }
}

template <typename F>
[[gnu::flatten]] inline void read_field(FieldReader& read, F& field) {
  if constexpr (IsRead<F>) {
    field = read_value(read, field);
  } else if constexpr (std::is_aggregate_v<F>) {
    boost::pfr::for_each_field(field, [&](auto& inner) { read_field(read, inner); });
  }
}

}  // namespace detail

/// Adds the fields and the body of a request or reply to the frame, and finishes it.
template <typename T>
void write_frame(FrameWriter frame, const T& value) {
  if constexpr (IsJsonObject<T>) {
    JsonWriter json{frame.body()};
    to_json(json, value);
  } else {
    detail::write_field(frame, value);
    if constexpr (requires { value.body; }) frame.body() += value.body;
  }
  frame.finish();
}

/// Reads the header fields of a request or reply, and its body. The error names the first bad
/// field.
template <typename T>
Status read_fields(const Command& command, T& value) {
  FieldReader read{command.fields};
  detail::read_field(read, value);
  if constexpr (requires { value.body; }) value.body = command.body;
  return read.ok() ? Status{} : read.error();
}

}  // namespace keel::remoting
