// How a payload is encrypted. This is part of the store's format.
//
//    0 mark                8 bytes     16 salt    16 bytes     44 ciphertext
//    8 key id              u32         32 nonce   12 bytes        GCM tag     16 bytes
//   12 key id, inverted    u32
//
// The cipher is AES-256-GCM, under HMAC-SHA256(the file's key, "keel record key" + salt). The tag
// also covers the header and the record's queue, epoch and time. Nonces are random, because a
// position is used again after a truncation.
#pragma once

#include <openssl/evp.h>

#include <keel/storage.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "key_ring.hpp"

namespace keel::encrypted {

/// The keys that are named by the payloads within `bytes`, whatever lies between those.
KeyIds keys_named_in(std::string_view bytes);

struct FreeCipherContext {
  void operator()(EVP_CIPHER_CTX* context) const { EVP_CIPHER_CTX_free(context); }
};
using CipherContext = std::unique_ptr<EVP_CIPHER_CTX, FreeCipherContext>;

/// Encrypts the records of appends. Threading: one caller at a time.
class Encryptor {
 public:
  Encryptor(const KeyRing& keys, const EVP_CIPHER& cipher) : keys_(keys), cipher_(cipher) {}

  /// The drafts are valid until the next call.
  Result<std::span<const RecordDraft>> encrypt(const Append& append, KeyId key);

 private:
  Status renew_salt(KeyId key);
  /// `out` has room for the payload, and holds its header and nonce.
  bool encrypt_one(const Append& append, const RecordDraft& record, char* out);

  const KeyRing& keys_;
  const EVP_CIPHER& cipher_;
  const CipherContext context_{EVP_CIPHER_CTX_new()};
  KeyId key_ = 0;
  /// Up to the nonce.
  std::string header_;
  std::uint64_t records_left_ = 0;
  std::string nonces_;
  std::vector<char> payloads_;
  std::vector<RecordDraft> drafts_;
};

/// Decrypts the records of one read. Each read has its own, because a visitor may read too.
class Decryptor {
 public:
  Decryptor(const KeyRing& keys, const EVP_CIPHER& cipher) : keys_(keys), cipher_(cipher) {}

  /// Its payload is valid until the next call.
  Result<Record> decrypt(Record stored);

 private:
  Status use_key_of(std::string_view header);

  const KeyRing& keys_;
  const EVP_CIPHER& cipher_;
  CipherContext context_;
  /// Up to the nonce. The context holds the key for it.
  std::string header_;
  std::string plain_;
};

}  // namespace keel::encrypted
