#include "security/signing.hpp"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <sys/random.h>

#include <array>
#include <memory>
#include <stdexcept>

namespace keel::security {
namespace {

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data());
}

std::string hmac(std::string digest, std::string_view secret,
                 std::span<const std::string_view> parts) {
  static EVP_MAC* const algorithm = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> mac{EVP_MAC_CTX_new(algorithm),
                                                                      EVP_MAC_CTX_free};
  const std::array choice{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
                          OSSL_PARAM_construct_end()};
  bool works = mac && EVP_MAC_init(mac.get(), bytes_of(secret), secret.size(), choice.data()) == 1;
  for (const std::string_view part : parts) {
    works = works && EVP_MAC_update(mac.get(), bytes_of(part), part.size()) == 1;
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> code{};
  std::size_t size = 0;
  if (!works || EVP_MAC_final(mac.get(), code.data(), &size, code.size()) != 1) {
    throw std::runtime_error("OpenSSL cannot compute HMAC-" + digest);
  }
  return {code.begin(), code.begin() + static_cast<std::ptrdiff_t>(size)};
}

}  // namespace

std::string hmac_sha1(std::string_view secret, std::span<const std::string_view> parts) {
  return hmac("SHA1", secret, parts);
}

std::string hmac_sha256(std::string_view secret, std::span<const std::string_view> parts) {
  return hmac("SHA256", secret, parts);
}

bool same_secret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (getrandom(bytes.data(), count, 0) != std::ssize(bytes)) {
    throw std::runtime_error("the kernel gives no random bytes");
  }
  return bytes;
}

}  // namespace keel::security
