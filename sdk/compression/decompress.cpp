#include "compression/decompress.hpp"

#include <libdeflate.h>
#include <lz4frame.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cstdint>
#include <memory>

namespace keel::compression {
namespace {

/// Each codec is given all of `out`, and on success cuts it to the size that it filled.
enum class Attempt : std::uint8_t { done, needs_more_room, malformed };

template <auto inflate>
Attempt try_deflate(std::string_view in, std::string& out) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> context{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  if (!context) throw std::bad_alloc{};
  std::size_t size = 0;
  const libdeflate_result result =
      inflate(context.get(), in.data(), in.size(), out.data(), out.size(), &size);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return Attempt::needs_more_room;
  if (result != LIBDEFLATE_SUCCESS) return Attempt::malformed;
  out.resize(size);
  return Attempt::done;
}

Attempt try_lz4(std::string_view in, std::string& out) {
  LZ4F_dctx* created = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&created, LZ4F_VERSION)) != 0) {
    throw std::bad_alloc{};
  }
  const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context{
      created, LZ4F_freeDecompressionContext};
  std::size_t size = out.size();
  std::size_t consumed = in.size();
  const std::size_t wanted =
      LZ4F_decompress(context.get(), out.data(), &size, in.data(), &consumed, nullptr);
  if (LZ4F_isError(wanted) != 0) return Attempt::malformed;
  if (wanted != 0) return size == out.size() ? Attempt::needs_more_room : Attempt::malformed;
  out.resize(size);
  return Attempt::done;
}

Attempt try_zstd(std::string_view in, std::string& out) {
  const std::size_t size = ZSTD_decompress(out.data(), out.size(), in.data(), in.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return Attempt::needs_more_room;
  if (ZSTD_isError(size) != 0) return Attempt::malformed;
  out.resize(size);
  return Attempt::done;
}

std::optional<std::string> expand(std::string_view body,
                                  Attempt (*attempt)(std::string_view, std::string&)) {
  // Producers do not record the original size, so guess, and grow.
  constexpr std::size_t growth = 4;
  std::string out;
  for (std::size_t room = 16'384 + body.size() * growth; out.size() < max_decompressed_bytes;
       room *= growth) {
    std::string{}.swap(out);  // Growing it would hold both sizes at once.
    out.resize(std::min(room, max_decompressed_bytes));
    const Attempt outcome = attempt(body, out);
    if (outcome == Attempt::done) return out;
    if (outcome == Attempt::malformed) break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> decompress(const Message& message) {
  const std::int32_t codec = message.system_flags & system_flag::codec_mask;
  if (codec == system_flag::codec_lz4) return expand(message.body, try_lz4);
  if (codec == system_flag::codec_zstd) return expand(message.body, try_zstd);
  return inflate_zlib(message.body);
}

std::optional<std::string> inflate_zlib(std::string_view bytes) {
  return expand(bytes, try_deflate<libdeflate_zlib_decompress>);
}

std::optional<std::string> to_zlib(std::string_view body) {
  if (!body.starts_with("\x1F\x8B")) {
    if (!inflate_zlib(body)) return std::nullopt;
    return std::string{body};
  }
  const std::optional<std::string> plain = expand(body, try_deflate<libdeflate_gzip_decompress>);
  if (!plain) return std::nullopt;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> context{
      libdeflate_alloc_compressor(6), libdeflate_free_compressor};
  if (!context) throw std::bad_alloc{};
  std::string out(libdeflate_zlib_compress_bound(context.get(), plain->size()), '\0');
  out.resize(libdeflate_zlib_compress(context.get(), plain->data(), plain->size(), out.data(),
                                      out.size()));
  out.shrink_to_fit();
  return out;
}

}  // namespace keel::compression
