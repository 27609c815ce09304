// What an operation takes, and what one request has given it.
#pragma once

#include <keel/client/options.hpp>
#include <map>
#include <optional>
#include <span>

#include "admin/json.hpp"
#include "http/api/schema.hpp"
#include "http/exchange.hpp"

namespace keel::http {

struct Parameter {
  /// A start is "first", "last", or milliseconds since 1970.
  enum class Kind : std::uint8_t { text, choice, start, integer, flag, texts, objects };

  std::string_view name;
  Kind kind = Kind::text;
  std::string_view about;
  bool is_required = false;
  /// The range of an integer, or of the length of an array.
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// For a choice: its words, joined by '|'.
  std::string_view words = {};
  /// For objects.
  const Shape* shape = nullptr;
  /// For a text. Any other refuses an empty one, which a script's unset variable would give.
  bool may_be_empty = false;

  constexpr Parameter or_empty() const {
    Parameter changed = *this;
    changed.may_be_empty = true;
    return changed;
  }
  constexpr Parameter required() const {
    Parameter changed = *this;
    changed.is_required = true;
    return changed;
  }
};

namespace takes {
using Kind = Parameter::Kind;
using Text = std::string_view;

constexpr Parameter text(Text name, Text about) { return {name, Kind::text, about}; }
constexpr Parameter flag(Text name, Text about) { return {name, Kind::flag, about}; }
constexpr Parameter start(Text name, Text about) { return {name, Kind::start, about}; }
constexpr Parameter choice(Text name, Text words, Text about) {
  return {.name = name, .kind = Kind::choice, .about = about, .words = words};
}
constexpr Parameter integer(Text name, std::int64_t least, std::int64_t most, Text about) {
  return {name, Kind::integer, about, false, least, most};
}
constexpr Parameter texts(Text name, std::int64_t least, std::int64_t most, Text about) {
  return {name, Kind::texts, about, false, least, most};
}
constexpr Parameter objects(Text name, const Shape& shape, std::int64_t most, Text about) {
  return {name, Kind::objects, about, false, 1, most, {}, &shape};
}

inline constexpr Parameter topic = text("topic", "The topic.").required();
inline constexpr Parameter group = text("group", "The consumer group.").required();
inline constexpr Parameter broker = text("broker", "The broker group.").required();
inline constexpr Parameter after =
    text("after", "The value of the previous page's Next-Page header.");
}  // namespace takes

/// Values that have been checked against their parameters.
class Arguments {
 public:
  /// From the query of a GET, or the JSON object that is posted.
  static Result<Arguments> of(const Request& request, std::span<const Parameter> parameters);

  void set(std::string_view name, admin::Json value);

  bool has(std::string_view name) const { return values_.contains(name); }
  /// Null if it is not given.
  const admin::Json& json(std::string_view name) const;

  /// Each is empty, false or the first message if it is not given.
  const std::string& text(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  bool flag(std::string_view name) const { return find<bool>(name).value_or(false); }
  client::Start start(std::string_view name) const;

  template <typename Value>
  std::optional<Value> find(std::string_view name) const {
    if (!has(name)) return std::nullopt;
    return json(name).get<Value>();
  }

  /// For a Need. Nothing if it is empty or not given.
  std::optional<std::string_view> name(std::string_view parameter) const;

 private:
  std::map<std::string, admin::Json, std::less<>> values_;
};

/// The parts of a text that are joined by '|'.
std::vector<std::string_view> split_words(std::string_view words);

}  // namespace keel::http
