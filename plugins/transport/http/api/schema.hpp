// The types of what the API answers.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace keel::http {

struct Shape;

struct Type {
  enum class Kind : std::uint8_t { text, time, integer, number, flag, object, bytes };

  Kind kind = Kind::text;
  /// For an object. Without one, the object may have any members.
  const Shape* shape = nullptr;
  bool is_array = false;
  bool may_be_null = false;
  bool may_be_absent = false;
  /// Whether a table's filter looks at it, if it is a text.
  bool is_searched = true;

  constexpr Type array() const { return with(&Type::is_array, true); }
  constexpr Type or_null() const { return with(&Type::may_be_null, true); }
  constexpr Type or_absent() const { return with(&Type::may_be_absent, true); }
  /// For a text that nearly every row has, so that a filter which matched it would select them all.
  constexpr Type unsearched() const { return with(&Type::is_searched, false); }

 private:
  constexpr Type with(bool Type::* trait, bool value) const {
    Type changed = *this;
    changed.*trait = value;
    return changed;
  }
};

namespace type {
inline constexpr Type text{Type::Kind::text};
/// RFC 3339, in UTC.
inline constexpr Type time{Type::Kind::time};
inline constexpr Type integer{Type::Kind::integer};
inline constexpr Type number{Type::Kind::number};
inline constexpr Type flag{Type::Kind::flag};
inline constexpr Type any_object{Type::Kind::object};
/// Only for a whole answer, which is then a download.
inline constexpr Type bytes{Type::Kind::bytes};
inline constexpr Type broker_names = text.array().unsearched();

constexpr Type object(const Shape& shape) { return {Type::Kind::object, &shape}; }
constexpr Type rows(const Shape& shape) { return object(shape).array(); }
}  // namespace type

struct Field {
  std::string_view name;
  Type type;
  /// Empty where the name says it all.
  std::string_view about = {};
};

/// The members of one kind of JSON object.
struct Shape {
  std::string_view name;
  std::vector<Field> fields;
};

}  // namespace keel::http
