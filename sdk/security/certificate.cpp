#include "security/certificate.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

namespace keel::security {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using X509Ptr = std::unique_ptr<X509, decltype(&X509_free)>;

Bio memory_bio() { return {BIO_new(BIO_s_mem()), BIO_free}; }

std::string text_of(const Bio& bio) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::string pem_of(const Key& key) {
  const Bio out = memory_bio();
  PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  return text_of(out);
}

Error unusable(std::string_view setting, const std::string& path, std::string_view wanted) {
  return {Cause::invalid_argument,
          fmt::format("cannot use \"{}\" as {}. Give a readable PEM file with {}.", path, setting,
                      wanted)};
}

Result<Certificate> load_certificate(const std::string& chain_path, const std::string& key_path) {
  const Bio chain_file{BIO_new_file(chain_path.c_str(), "r"), BIO_free};
  const auto next = [&] {
    return X509Ptr{
        chain_file ? PEM_read_bio_X509(chain_file.get(), nullptr, nullptr, nullptr) : nullptr,
        X509_free};
  };
  const X509Ptr leaf = next();
  if (!leaf) return unusable("certificate", chain_path, "the certificate and then its chain");
  const Bio chain = memory_bio();
  PEM_write_bio_X509(chain.get(), leaf.get());
  while (const X509Ptr issuer = next()) PEM_write_bio_X509(chain.get(), issuer.get());

  const Bio key_file{BIO_new_file(key_path.c_str(), "r"), BIO_free};
  std::string no_password;  // Or else OpenSSL would ask for one on the terminal.
  const Key key{key_file
                    ? PEM_read_bio_PrivateKey(key_file.get(), nullptr, nullptr, no_password.data())
                    : nullptr,
                EVP_PKEY_free};
  if (!key || X509_check_private_key(leaf.get(), key.get()) != 1) {
    return unusable("private_key", key_path, "that certificate's key, not encrypted");
  }
  return Certificate{text_of(chain), pem_of(key)};
}

}  // namespace

Result<std::optional<Certificate>> configured_certificate(Host host) {
  const auto chain = host.find_text("certificate");
  const auto key = host.find_text("private_key");
  if (!chain && !key) return std::optional<Certificate>{};
  if (!chain || !key) {
    return Error{Cause::invalid_argument, "set both certificate and private_key, or neither."};
  }
  Result<Certificate> loaded = load_certificate(std::string{*chain}, std::string{*key});
  if (!loaded) return loaded.error();
  return std::optional{std::move(*loaded)};
}

Result<Certificate> self_signed_certificate() {
  constexpr long day_s = 86'400;
  const Error failed{Cause::internal,
                     "OpenSSL cannot make a certificate. Set certificate and private_key."};
  const Key key{EVP_EC_gen("P-256"), EVP_PKEY_free};
  const X509Ptr certificate{X509_new(), X509_free};
  if (!key || !certificate) return failed;

  X509* const made = certificate.get();
  X509_set_version(made, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made), 1);
  X509_gmtime_adj(X509_getm_notBefore(made), -day_s);
  X509_gmtime_adj(X509_getm_notAfter(made), 3'650 * day_s);
  X509_NAME* const name = X509_get_subject_name(made);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0);
  X509_set_issuer_name(made, name);
  X509_set_pubkey(made, key.get());
  const Bio chain = memory_bio();
  if (X509_sign(made, key.get(), EVP_sha256()) == 0 || PEM_write_bio_X509(chain.get(), made) == 0) {
    return failed;
  }
  return Certificate{text_of(chain), pem_of(key)};
}

}  // namespace keel::security
