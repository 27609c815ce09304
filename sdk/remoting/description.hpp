// Writes and reads the structs in remoting/requests, each of which describes one request or reply.
//
// A struct lists its header fields in `fields(visit)`, or the members of its JSON body in
// `members(visit)`. A member called `body` holds any other body. A request also has a `code`.
// Texts are views: of the caller's strings when written, and of the frame or document when read.
//
//   visit.required           Always written. Reading fails without it.
//   visit.optional           Always written. Reading keeps the default without it.
//   visit.if_set             The same, but not written while it is zero, false or empty.
//   visit.write_only         Only Apache's programs need it, so Keel does not read it.
//   visit.write_only_if_set  The same, but not written while it is zero, false or empty.
#pragma once

#include <keel/function_ref.hpp>
#include <optional>
#include <vector>

#include "remoting/command.hpp"
#include "remoting/frame_writer.hpp"
#include "remoting/json_reader.hpp"
#include "remoting/json_writer.hpp"

namespace keel::remoting {

/// A request whose fields and body are not described by a struct.
struct RawRequest {
  RequestCode code;
  FunctionRef<void(FrameWriter&)> write;
};

template <typename T>
void to_json(JsonWriter& json, T value);
template <typename T>
T from_json(JsonValue json);

namespace detail {

// The visitors of fields are inlined, so that each name stays a constant on the message path.
struct WriteFields {
  FrameWriter& frame;

  [[gnu::always_inline]] void required(std::string_view name, const auto& value) {
    frame.field(name, value);
  }
  [[gnu::always_inline]] void optional(std::string_view name, const auto& value) {
    frame.field(name, value);
  }
  [[gnu::always_inline]] void write_only(std::string_view name, const auto& value) {
    frame.field(name, value);
  }
  template <typename T>
  void if_set(std::string_view name, const T& value) {
    if (value != T{}) frame.field(name, value);
  }
  template <typename T>
  void if_set(std::string_view name, const std::optional<T>& value) {
    if (value) frame.field(name, *value);
  }
  void write_only_if_set(std::string_view name, const auto& value) { if_set(name, value); }
};

struct ReadFields {
  FieldReader& read;

  [[gnu::always_inline]] void required(std::string_view name, std::string_view& value) {
    value = read.text(name);
  }
  template <std::integral T>
  [[gnu::always_inline]] void required(std::string_view name, T& value) {
    value = read.required<T>(name);
  }
  [[gnu::always_inline]] void optional(std::string_view name, std::string_view& value) {
    value = read.text_or(name, value);
  }
  template <std::integral T>
  [[gnu::always_inline]] void optional(std::string_view name, T& value) {
    value = read.optional<T>(name).value_or(value);
  }
  template <std::integral T>
  [[gnu::always_inline]] void optional(std::string_view name, std::optional<T>& value) {
    value = read.optional<T>(name);
  }
  [[gnu::always_inline]] void if_set(std::string_view name, auto& value) { optional(name, value); }
  void write_only(std::string_view /*name*/, const auto& /*value*/) {}
  void write_only_if_set(std::string_view /*name*/, const auto& /*value*/) {}
};

// A JSON body has no required members: one that is missing or malformed keeps its default.
struct WriteMembers {
  JsonWriter& json;

  void optional(std::string_view name, auto& value) { to_json(json.key(name), std::move(value)); }
  void write_only(std::string_view name, auto& value) { optional(name, value); }
  void if_set(std::string_view name, auto& value) {
    if (value) optional(name, *value);
  }
};

struct ReadMembers {
  JsonValue object;

  template <typename T>
  void optional(std::string_view name, T& value) {
    if constexpr (std::integral<T>) {
      value = object[name].as<T>().value_or(value);
    } else {
      value = from_json<T>(object[name]);
    }
  }
  void write_only(std::string_view /*name*/, const auto& /*value*/) {}
  template <typename T>
  void if_set(std::string_view name, std::optional<T>& value) {
    if (!object[name].is_null()) value = from_json<T>(object[name]);
  }
};

}  // namespace detail

template <typename T>
concept HasFields = requires(T value, detail::ReadFields visit) { value.fields(visit); };
template <typename T>
concept HasMembers = requires(T value, detail::ReadMembers visit) { value.members(visit); };
template <typename T>
concept IsList = std::same_as<T, std::vector<typename T::value_type>>;

template <typename T>
void to_json(JsonWriter& json, T value) {
  if constexpr (HasMembers<T>) {
    value.members(detail::WriteMembers{json.begin_object()});
    json.end_object();
  } else if constexpr (IsList<T>) {
    json.begin_array();
    for (auto& item : value) to_json(json, std::move(item));
    json.end_array();
  } else {
    json.value(value);
  }
}

template <typename T>
T from_json(JsonValue json) {
  T value{};
  if constexpr (HasMembers<T>) {
    value.members(detail::ReadMembers{json});
  } else if constexpr (IsList<T>) {
    for (const JsonValue item : json.items()) {
      value.push_back(from_json<typename T::value_type>(item));
    }
  } else {
    value = json.text();
  }
  return value;
}

/// Adds the fields and the body of a request or reply to the frame, and finishes it.
template <typename T>
void write_frame(FrameWriter frame, T value) {
  if constexpr (std::same_as<T, RawRequest>) value.write(frame);
  if constexpr (HasFields<T>) value.fields(detail::WriteFields{frame});
  if constexpr (requires { value.body; }) frame.body() += value.body;
  if constexpr (HasMembers<T>) {
    JsonWriter json{frame.body()};
    to_json(json, std::move(value));
  }
  frame.finish();
}

/// Reads the fields of a request or reply, and its `body`. The error names the first bad field.
template <HasFields T>
[[gnu::always_inline]] inline Status read_fields(const Command& command, T& value) {
  FieldReader read{command.fields};
  value.fields(detail::ReadFields{read});
  if constexpr (requires { value.body; }) value.body = command.body;
  return read.ok() ? Status{} : read.error();
}

}  // namespace keel::remoting
