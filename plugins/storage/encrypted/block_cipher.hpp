// How a block of an archived object is encrypted. This is part of the archive's format.
//
//    0 salt    16 bytes     16 serial    u64     24 ciphertext, and the GCM tag of 16 bytes
//
// The cipher is AES-256-GCM, under HMAC-SHA256(the file's key, "keel record key" + "block" + salt).
// The nonce is four zero bytes and the serial, which counts the blocks that have this salt. Each
// process draws its own salts, so no nonce is used twice. The tag also covers the block's label.
#pragma once

#include <openssl/evp.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "key_ring.hpp"

namespace keel::encrypted {

/// Threading: any thread. Both calls append to `out`, and leave it as it was if they fail.
class BlockCipher {
 public:
  BlockCipher(const KeyRing& keys, const EVP_CIPHER& cipher) : keys_(keys), cipher_(cipher) {}

  Status seal(KeyId key, std::string_view label, std::string_view block, std::string& out) const;
  Status unseal(KeyId key, std::string_view label, std::string_view sealed, std::string& out) const;

 private:
  /// The salt and the serial for a new block.
  Result<std::string> next_header() const;
  /// Writes as many bytes to `out` as `text` has. It sets `tag` or checks it.
  Status transform(bool encrypts, KeyId key, std::string_view header, std::string_view label,
                   std::string_view text, char* out, char* tag) const;

  const KeyRing& keys_;
  const EVP_CIPHER& cipher_;
  mutable std::mutex mutex_;
  mutable std::string salt_;
  mutable std::uint64_t blocks_ = 0;
};

}  // namespace keel::encrypted
