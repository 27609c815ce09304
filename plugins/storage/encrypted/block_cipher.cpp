#include "block_cipher.hpp"

#include <openssl/rand.h>

#include <array>
#include <keel/bytes.hpp>

#include "record_cipher.hpp"

namespace keel::encrypted {
namespace {

constexpr std::size_t block_salt_bytes = 16;
constexpr std::size_t block_header_bytes = block_salt_bytes + sizeof(std::uint64_t);
constexpr std::size_t block_tag_bytes = 16;
/// This keeps what one derived key encrypts to 64 GiB of the broker's 4 KiB blocks.
constexpr std::uint64_t blocks_per_salt = std::uint64_t{1} << 24;

Error block_does_not_decrypt() {
  return {Cause::damaged, "a block does not decrypt: it was changed, or moved from another place."};
}

bool feed_cipher(EVP_CIPHER_CTX* context, std::string_view text, char* out) {
  int written = 0;
  return text.empty() || EVP_CipherUpdate(context, reinterpret_cast<unsigned char*>(out), &written,
                                          reinterpret_cast<const unsigned char*>(text.data()),
                                          static_cast<int>(text.size())) == 1;
}

}  // namespace

Result<std::string> BlockCipher::next_header() const {
  const std::scoped_lock lock{mutex_};
  if (blocks_ % blocks_per_salt == 0) {
    salt_.resize(block_salt_bytes);
    if (RAND_bytes(reinterpret_cast<unsigned char*>(salt_.data()), block_salt_bytes) != 1) {
      return Error{Cause::internal, "OpenSSL cannot make random bytes. Check its configuration."};
    }
  }
  std::string header = salt_;
  append_big_endian<std::uint64_t>(header, blocks_++ % blocks_per_salt);
  return header;
}

Status BlockCipher::transform(bool encrypts, KeyId key, std::string_view header,
                              std::string_view label, std::string_view text, char* out,
                              char* tag) const {
  if (!keys_.has(key)) return keys_.lacks_for_archive(key);
  const Result<Key> derived =
      keys_.derive(key, "block" + std::string{header.substr(0, block_salt_bytes)});
  if (!derived) return derived.error();
  std::array<unsigned char, 12> nonce{};
  header.copy(reinterpret_cast<char*>(&nonce[4]), sizeof(std::uint64_t), block_salt_bytes);

  const CipherContext owner{EVP_CIPHER_CTX_new()};
  EVP_CIPHER_CTX* context = owner.get();
  const auto pass_tag = [&](int direction) {
    return EVP_CIPHER_CTX_ctrl(context, direction, block_tag_bytes, tag) == 1;
  };
  const auto finish_block = [&] {
    unsigned char unused = 0;
    int written = 0;
    return EVP_CipherFinal_ex(context, &unused, &written) == 1;
  };
  const bool has_worked = context != nullptr &&
                          EVP_CipherInit_ex(context, &cipher_, nullptr, derived->data(),
                                            nonce.data(), encrypts ? 1 : 0) == 1 &&
                          feed_cipher(context, label, nullptr) && feed_cipher(context, text, out) &&
                          (encrypts ? finish_block() && pass_tag(EVP_CTRL_GCM_GET_TAG)
                                    : pass_tag(EVP_CTRL_GCM_SET_TAG));
  if (!has_worked) {
    return Error{Cause::internal, "OpenSSL cannot run AES-256-GCM. Check its configuration."};
  }
  return encrypts || finish_block() ? Status{} : block_does_not_decrypt();
}

Status BlockCipher::seal(KeyId key, std::string_view label, std::string_view block,
                         std::string& out) const {
  const Result<std::string> header = next_header();
  if (!header) return header.error();
  const std::size_t start = out.size();
  out += *header;
  out.resize(out.size() + block.size() + block_tag_bytes);
  char* text = &out[start + block_header_bytes];
  Status sealed = transform(true, key, *header, label, block, text, text + block.size());
  if (!sealed) out.resize(start);
  return sealed;
}

Status BlockCipher::unseal(KeyId key, std::string_view label, std::string_view sealed,
                           std::string& out) const {
  if (sealed.size() < block_header_bytes + block_tag_bytes) return block_does_not_decrypt();
  const std::string_view text =
      sealed.substr(block_header_bytes, sealed.size() - block_header_bytes - block_tag_bytes);
  std::array<char, block_tag_bytes> tag{};
  sealed.copy(tag.data(), tag.size(), sealed.size() - tag.size());
  const std::size_t start = out.size();
  out.resize(start + text.size());
  Status unsealed = transform(false, key, sealed, label, text, &out[start], tag.data());
  if (!unsealed) out.resize(start);
  return unsealed;
}

}  // namespace keel::encrypted
