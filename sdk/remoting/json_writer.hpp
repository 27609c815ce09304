// Writes Remoting's JSON dialect. It writes no whitespace, because the Go client cuts some bodies
// apart as text.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

#include "remoting/json_scanner.hpp"
#include "remoting/scalars.hpp"

namespace keel::remoting {

/// Appends `text` as the inside of a JSON string.
void append_json_escaped(std::string& out, std::string_view text);

/// Appends one value to `out`, adding the commas and colons. Inside an object, what is written is
/// a key and a value in turn, and a key may be anything:
///
///     json.begin_object().member("name", "a").key("addresses").begin_object().member(0, "h:1");
///     json.end_object().end_object();                   // {"name":"a","addresses":{0:"h:1"}}
///
///     json.begin_object().begin_object().member("id", 7).end_object().value(5).end_object();
///                                                       // {{"id":7}:5}
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& begin_object() { return begin('{'); }
  JsonWriter& end_object() { return end('}'); }
  JsonWriter& begin_array() { return begin('['); }
  JsonWriter& end_array() { return end(']'); }

  JsonWriter& value(std::string_view text);
  /// Null if it is not finite.
  JsonWriter& value(double number);
  template <std::integral T>
  JsonWriter& value(T number) {
    return literal(ScalarText{number}.view());
  }
  JsonWriter& null() { return literal("null"); }

  template <typename Key>
  JsonWriter& key(const Key& name) {
    return value(name);
  }

  template <typename Key, typename Value>
  JsonWriter& member(const Key& name, const Value& content) {
    return key(name).value(content);
  }

 private:
  struct Level {
    bool is_object = false;
    std::size_t written = 0;
  };

  JsonWriter& begin(char open);
  JsonWriter& end(char close);
  JsonWriter& literal(std::string_view text);
  void separate();

  std::string& out_;
  std::array<Level, max_json_depth + 1> levels_;
  int depth_ = 0;
};

}  // namespace keel::remoting
