#pragma once

#include <array>
#include <keel/message.hpp>
#include <string>

namespace keel::remoting {

/// Appends the id by which clients look a message up: the broker's IP and port and the message's
/// position, in upper-case hex.
inline void append_message_id(std::string& out, const IpEndpoint& store_host, Position position) {
  std::array<char, sizeof store_host.ip + sizeof(std::uint32_t) + sizeof position> bytes{};
  std::size_t size = store_host.ip_bytes().copy(bytes.data(), bytes.size());
  store_big_endian<std::uint32_t>(&bytes[size], store_host.port);
  size += sizeof(std::uint32_t);
  store_big_endian<Position>(&bytes[size], position);
  size += sizeof position;

  constexpr std::string_view digits = "0123456789ABCDEF";
  out.resize(out.size() + 2 * size);
  char* at = out.data() + out.size() - 2 * size;
  for (const unsigned char byte : std::string_view{bytes.data(), size}) {
    *at++ = digits[byte >> 4];
    *at++ = digits[byte & 0xF];
  }
}

}  // namespace keel::remoting
