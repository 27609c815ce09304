// Reads and writes OpenSSL's objects as PEM. Only this folder's sources include it.
#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace keel::security {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using X509Ptr = std::unique_ptr<X509, decltype(&X509_free)>;

inline Bio reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

/// Gives all that `write` puts into a BIO.
inline std::string written_by(const auto& write) {
  const Bio out{BIO_new(BIO_s_mem()), BIO_free};
  write(out.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(out.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

/// Gives none if any of them is damaged, as in a file that is still being written.
inline std::vector<X509Ptr> certificates_in(const std::string& pem) {
  std::vector<X509Ptr> all;
  const Bio in = reader_of(pem);
  while (X509* const next = PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr))
    all.emplace_back(next, X509_free);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) all.clear();
  ERR_clear_error();
  return all;
}

inline Key key_in(const std::string& pem) {
  std::string no_password;  // Or else OpenSSL would ask for one on the terminal.
  return {PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, nullptr, no_password.data()),
          EVP_PKEY_free};
}

/// Each of the certificates is trusted by itself, so an intermediate authority needs no root.
inline void add_authorities(X509_STORE* store, const std::string& pem) {
  for (const X509Ptr& authority : certificates_in(pem)) X509_STORE_add_cert(store, authority.get());
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

}  // namespace keel::security
