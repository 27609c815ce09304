#include "remoting/json_writer.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "remoting/byte_search.hpp"

namespace keel::remoting {
namespace {

void append_escape(std::string& out, char c) {
  if (c == '"' || c == '\\') {
    out += '\\';
    out += c;
    return;
  }
  constexpr std::string_view digits = "0123456789ABCDEF";
  out += "\\u00";
  out += digits[c >> 4];
  out += digits[c & 0xF];
}

}  // namespace

void append_json_escaped(std::string& out, std::string_view text) {
  const char* at = text.data();
  const char* const end = at + text.size();
  while (true) {
    const char* const stop = std::find_if(at, end, needs_json_escape);
    out.append(at, stop - at);
    if (stop == end) return;
    append_escape(out, *stop);
    at = stop + 1;
  }
}

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  out_ += '"';
  append_json_escaped(out_, text);
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  return std::isfinite(number) ? literal(ScalarText{number}.view()) : null();
}

JsonWriter& JsonWriter::begin(char open) {
  assert(depth_ < max_json_depth);
  separate();
  out_ += open;
  levels_[++depth_] = {.is_object = open == '{'};
  return *this;
}

JsonWriter& JsonWriter::end(char close) {
  assert(depth_ > 0 && levels_[depth_].is_object == (close == '}'));
  assert(!levels_[depth_].is_object || levels_[depth_].written % 2 == 0);
  --depth_;
  out_ += close;
  return *this;
}

JsonWriter& JsonWriter::literal(std::string_view text) {
  separate();
  out_ += text;
  return *this;
}

void JsonWriter::separate() {
  Level& level = levels_[depth_];
  const bool follows_key = level.is_object && level.written % 2 == 1;
  if (level.written > 0) out_ += follows_key ? ':' : ',';
  ++level.written;
}

}  // namespace keel::remoting
