#pragma once

#include <keel/message.hpp>
#include <optional>
#include <string>

namespace keel::compression {

inline constexpr std::size_t max_decompressed_bytes = std::size_t{64} << 20;

/// The body of a message that its producer compressed with zlib, LZ4 or zstd. Nothing if it is
/// malformed or grows past the limit.
std::optional<std::string> decompress(const Message& message);

/// Nothing as above.
std::optional<std::string> inflate_zlib(std::string_view bytes);

/// A gzip or zlib body as zlib, the one codec that every Remoting client reads. Nothing as above.
std::optional<std::string> to_zlib(std::string_view body);

}  // namespace keel::compression
