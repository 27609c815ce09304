#include "remoting/frame_writer.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <charconv>
#include <cstdint>
#include <keel/bytes.hpp>
#include <utility>

#include "remoting/json_writer.hpp"

namespace keel::remoting {
namespace {

char* put(char* at, std::string_view text) { return std::copy(text.begin(), text.end(), at); }

char* put(char* at, std::int32_t number) {
  constexpr int longest = 11;  // -2147483648
  return std::to_chars(at, at + longest, number).ptr;
}

}  // namespace

FrameWriter::FrameWriter(std::string& out, const Header& header, std::string_view remark)
    : out_(out),
      encoding_(std::in_range<std::int16_t>(header.code) ? header.encoding : Encoding::json),
      start_(out.size()) {
  if (encoding_ == Encoding::json) {
    begin_json(header, remark);
  } else {
    begin_binary(header, remark);
  }
  fields_start_ = out_.size();
}

// The header is written after the body, and `finish` moves it into the room.
FrameWriter::FrameWriter(const BodyFirst& body, const Header& header, std::string_view remark)
    : FrameWriter(body.out_, header, remark) {
  room_start_ = body.start_;
}

void FrameWriter::begin_json(const Header& header, std::string_view remark) {
  // Gathered on the stack, since each append to a string costs more than these few bytes do.
  std::array<char, 128> text{};
  char* at = text.data() + frame_prefix_size;
  at = put(put(at, R"({"code":)"), header.code);
  at = put(put(at, R"(,"flag":)"), header.flag);
  at = put(put(at, R"(,"opaque":)"), header.opaque);
  at = put(put(at, R"(,"version":)"), header.version);
  at = put(put(at, R"(,"language":")"), language_name(header.language));
  out_.append(text.data(), at - text.data());
  if (!remark.empty()) {
    out_ += R"(","remark":")";
    append_json_escaped(out_, remark);
  }
  out_ += R"(","extFields":{)";
}

void FrameWriter::begin_binary(const Header& header, std::string_view remark) {
  out_.append(frame_prefix_size, '\0');
  append_big_endian<std::int16_t>(out_, static_cast<std::int16_t>(header.code));
  out_ += static_cast<char>(header.language);
  append_big_endian<std::int16_t>(out_, static_cast<std::int16_t>(header.version));
  append_big_endian<std::int32_t>(out_, header.opaque);
  append_big_endian<std::int32_t>(out_, header.flag);
  append_sized<std::uint32_t>(out_, remark);
  append_big_endian<std::uint32_t>(out_, 0);  // The size of the fields, set by end_header.
}

FrameWriter& FrameWriter::field(std::string_view name, std::string_view value) {
  assert(header_size_ == 0 && "fields come before the body");
  if (encoding_ == Encoding::binary) {
    append_sized<std::uint16_t>(out_, name);
    append_sized<std::uint32_t>(out_, value);
    return *this;
  }
  if (out_.size() > fields_start_) out_ += ',';
  out_ += '"';
  append_json_escaped(out_, name);
  out_ += R"(":")";
  append_json_escaped(out_, value);
  out_ += '"';
  return *this;
}

std::string& FrameWriter::body() {
  assert(!room_start_ && "this frame has its body already");
  end_header();
  return out_;
}

void FrameWriter::end_header() {
  if (header_size_ != 0) return;
  if (encoding_ == Encoding::json) {
    out_ += "}}";
  } else {
    store_big_endian<std::uint32_t>(&out_[fields_start_ - sizeof(std::uint32_t)],
                                    static_cast<std::uint32_t>(out_.size() - fields_start_));
  }
  header_size_ = out_.size() - start_ - frame_prefix_size;
}

void FrameWriter::move_header_before_body(std::size_t room_start) {
  const std::size_t size = frame_prefix_size + header_size_;
  const bool has_body = start_ > room_start + BodyFirst::room;
  std::size_t room = BodyFirst::room;
  if (encoding_ != Encoding::json || size > room || !has_body) {
    out_.replace(room_start, room, size, ' ');
    room = size;
  }
  const std::size_t body_end = out_.size() - size;
  out_.copy(&out_[room_start], size, body_end);
  out_.resize(body_end);
  start_ = room_start;
  header_size_ = room - frame_prefix_size;
}

void FrameWriter::finish() {
  end_header();
  if (room_start_) move_header_before_body(*room_start_);
  char* const frame = &out_[start_];
  const std::size_t size_of_rest = out_.size() - start_ - sizeof(std::uint32_t);
  store_big_endian<std::uint32_t>(frame, static_cast<std::uint32_t>(size_of_rest));
  store_big_endian<std::uint32_t>(frame + 4, static_cast<std::uint32_t>(header_size_));
  frame[4] = static_cast<char>(encoding_);
}

}  // namespace keel::remoting
