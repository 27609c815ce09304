#include "remoting/frame_writer.hpp"

#include <array>
#include <cassert>
#include <cstdint>
#include <keel/bytes.hpp>
#include <utility>

#include "remoting/json_writer.hpp"

namespace keel::remoting {
namespace {

/// A number of the binary header.
template <std::integral T>
class BigEndian {
 public:
  explicit BigEndian(std::integral auto value) {
    store_big_endian<T>(bytes_.data(), static_cast<T>(value));
  }
  explicit operator std::string_view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::array<char, sizeof(T)> bytes_{};
};

std::string escaped(std::string_view text) {
  std::string out;
  append_json_escaped(out, text);
  return out;
}

}  // namespace

FrameWriter::FrameWriter(std::string& out, const Header& header, std::string_view remark)
    : out_(out),
      encoding_(std::in_range<std::int16_t>(header.code) ? header.encoding : Encoding::json),
      start_(out.size()),
      header_end_(start_ + frame_prefix_size) {
  if (encoding_ == Encoding::json) {
    begin_json(header, remark);
  } else {
    begin_binary(header, remark);
  }
  fields_start_ = header_end_;
}

// The header is written after the body, and `finish` moves it into the room.
FrameWriter::FrameWriter(const BodyFirst& body, const Header& header, std::string_view remark)
    : FrameWriter(body.out_, header, remark) {
  room_start_ = body.start_;
}

void FrameWriter::grow(std::size_t size) {
  constexpr std::size_t usual_header_size = 320;
  out_.resize(header_end_ + size + usual_header_size);
}

void FrameWriter::begin_json(const Header& header, std::string_view remark) {
  put(R"({"code":)", ScalarText{header.code}.view(), R"(,"flag":)", ScalarText{header.flag}.view());
  put(R"(,"opaque":)", ScalarText{header.opaque}.view());
  put(R"(,"version":)", ScalarText{header.version}.view());
  put(R"(,"language":")", language_name(header.language));
  if (!remark.empty()) put(R"(","remark":")", escaped(remark));
  put(R"(","extFields":{)");
}

void FrameWriter::begin_binary(const Header& header, std::string_view remark) {
  put(BigEndian<std::int16_t>{header.code},
      BigEndian<std::uint8_t>{static_cast<int>(header.language)},
      BigEndian<std::int16_t>{header.version}, BigEndian<std::int32_t>{header.opaque},
      BigEndian<std::int32_t>{header.flag}, BigEndian<std::uint32_t>{remark.size()}, remark);
  put(BigEndian<std::uint32_t>{0});  // The size of the fields, which end_header sets.
}

void FrameWriter::binary_field(std::string_view name, std::string_view value) {
  put(BigEndian<std::uint16_t>{name.size()}, name, BigEndian<std::uint32_t>{value.size()}, value);
}

void FrameWriter::escaped_field(std::string_view name, std::string_view value) {
  put("\"", escaped(name), R"(":")", escaped(value), "\",");
}

std::string& FrameWriter::body() {
  assert(!room_start_ && "this frame has its body already");
  end_header();
  return out_;
}

void FrameWriter::end_header() {
  if (!header_is_open_) return;
  const std::size_t fields_size = header_end_ - fields_start_;
  if (encoding_ == Encoding::json) {
    if (fields_size > 0) --header_end_;  // Takes back the last field's comma.
    put("}}");
  } else {
    store_big_endian<std::uint32_t>(&out_[fields_start_ - sizeof(std::uint32_t)],
                                    static_cast<std::uint32_t>(fields_size));
  }
  out_.resize(header_end_);
  header_is_open_ = false;
}

void FrameWriter::move_header_before_body(std::size_t room_start) {
  const std::size_t size = header_end_ - start_;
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
  header_end_ = room_start + room;
}

void FrameWriter::finish() {
  end_header();
  if (room_start_) move_header_before_body(*room_start_);
  char* const frame = &out_[start_];
  const std::size_t size_of_rest = out_.size() - start_ - sizeof(std::uint32_t);
  const std::size_t header_size = header_end_ - start_ - frame_prefix_size;
  store_big_endian<std::uint32_t>(frame, static_cast<std::uint32_t>(size_of_rest));
  store_big_endian<std::uint32_t>(frame + 4, static_cast<std::uint32_t>(header_size));
  frame[4] = static_cast<char>(encoding_);
}

}  // namespace keel::remoting
