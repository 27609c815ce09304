// The fixed part of every frame:
//   i32 size of the rest | u8 encoding | u24 header size | header | body
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "remoting/codes.hpp"

namespace keel::remoting {

inline constexpr std::size_t frame_prefix_size = 8;
inline constexpr std::size_t max_frame_size = std::size_t{16} << 20;
inline constexpr std::size_t max_header_size = std::size_t{1} << 20;

enum class Encoding : std::uint8_t { json = 0, binary = 1 };

inline constexpr std::int32_t reply_flag = 1;
inline constexpr std::int32_t one_way_flag = 2;

/// It borrows nothing, so a copy is all that a deferred reply needs to keep of its request.
struct Header {
  std::int32_t code = 0;
  std::int32_t opaque = 0;  ///< Chosen by the requester, and repeated in the reply.
  std::int32_t flag = 0;
  std::int32_t version = protocol_version;
  Language language = Language::cpp;
  Encoding encoding = Encoding::json;
  /// Not on the wire. A server sets it, to time its answer.
  std::chrono::steady_clock::time_point received_at = {};

  bool is_reply() const { return (flag & reply_flag) != 0; }
  bool is_one_way() const { return (flag & one_way_flag) != 0; }
  RequestCode request_code() const { return static_cast<RequestCode>(code); }
  ResponseCode response_code() const { return static_cast<ResponseCode>(code); }
};

inline Header request_header(RequestCode code, std::int32_t opaque,
                             Encoding encoding = Encoding::json) {
  return {.code = static_cast<std::int32_t>(code), .opaque = opaque, .encoding = encoding};
}

inline Header one_way_header(RequestCode code, std::int32_t opaque,
                             Encoding encoding = Encoding::json) {
  Header header = request_header(code, opaque, encoding);
  header.flag = one_way_flag;
  return header;
}

/// Mirrors the request's encoding, the only one that its sender is sure to read.
inline Header reply_header(const Header& request, ResponseCode code = ResponseCode::success) {
  return {.code = static_cast<std::int32_t>(code),
          .opaque = request.opaque,
          .flag = reply_flag,
          .encoding = request.encoding};
}

}  // namespace keel::remoting
