#include "security/certificate.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <system_error>

#include "common/byte_order_mark.hpp"
#include "common/text.hpp"
#include "security/pem.hpp"

namespace keel::security {
namespace {

constexpr std::size_t max_pem_bytes = std::size_t{1} << 20;

std::string pem_of(const Key& key) {
  return written_by([&](BIO* out) {
    PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

/// OpenSSL reads no indented PEM, which is what a copy from a YAML file gives.
std::string without_indentation(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    plain += line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    plain += '\n';
  }
  return plain;
}

/// A file, and what errors say of it.
struct PemFile {
  const std::string& path;
  std::string_view use;
  std::string_view wanted;

  Error unusable(std::string_view why) const {
    return {Cause::invalid_argument,
            fmt::format("cannot use \"{}\" as {}: {}. Give a readable PEM file with {}.", path, use,
                        why, wanted)};
  }

  Result<std::string> read() const {
    std::ifstream in{path};
    std::string text(max_pem_bytes, '\0');
    text.resize(in.read(text.data(), std::ssize(text)).gcount());
    if (in) return unusable("it has 1 MiB or more");
    if (!in.eof()) return unusable(std::generic_category().message(errno));
    if (is_utf16(text)) return unusable("it is UTF-16, and must be saved as UTF-8");
    if (text.find("-----BEGIN ") == std::string::npos) {
      return unusable(
          "it has no \"-----BEGIN\" line. If it is DER, convert it with `openssl x509 -inform der "
          "-in FILE`, or a key with `openssl pkey -inform der -in FILE`");
    }
    return without_indentation(without_byte_order_mark(text));
  }

  /// Writes them anew, so that every TLS library is given the same clean text.
  Result<std::string> read_certificates() const {
    const Result<std::string> text = read();
    if (!text) return text.error();
    const std::vector<X509Ptr> all = certificates_in(*text);
    if (all.empty()) return unusable("it holds no certificate, or a damaged one");
    return written_by([&](BIO* out) {
      for (const X509Ptr& one : all) PEM_write_bio_X509(out, one.get());
    });
  }
};

Result<TlsPem> read_identity(const TlsFiles& files) {
  const PemFile chain_file{files.certificate, "certificate", "the certificate and then its chain"};
  Result<std::string> chain = chain_file.read_certificates();
  if (!chain) return chain.error();
  const PemFile key_file{files.private_key, "private_key", "that certificate's key, not encrypted"};
  const Result<std::string> key_text = key_file.read();
  if (!key_text) return key_text.error();
  const Key key = key_in(*key_text);
  if (!key) return key_file.unusable("it holds no key, or an encrypted one");
  if (X509_check_private_key(certificates_in(*chain).front().get(), key.get()) != 1) {
    return key_file.unusable(
        fmt::format("it is not the key of the first certificate in \"{}\"", files.certificate));
  }
  return TlsPem{std::move(*chain), pem_of(key)};
}

TimeMs time_of(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return TimeMs{timegm(&parts)} * 1'000;
}

std::string date_of(TimeMs time) {
  return fmt::format("{:%Y-%m-%d at %H:%M} UTC", fmt::gmtime(std::time_t{time / 1'000}));
}

std::string subject_of(const X509Ptr& certificate) {
  return written_by([&](BIO* out) {
    X509_NAME_print_ex(out, X509_get_subject_name(certificate.get()), 0, XN_FLAG_RFC2253);
  });
}

}  // namespace

Result<TlsPem> read_tls_files(const TlsFiles& files) {
  if (files.certificate.empty() != files.private_key.empty())
    return Error{Cause::invalid_argument, "set both certificate and private_key, or neither."};
  Result<TlsPem> pem = files.certificate.empty() ? TlsPem{} : read_identity(files);
  if (!pem || files.ca.empty()) return pem;
  Result<std::string> authorities =
      PemFile{files.ca, "authorities", "the certificates to trust"}.read_certificates();
  if (!authorities) return authorities.error();
  pem->authorities = std::move(*authorities);
  return pem;
}

Status check_node_certificate(const TlsFiles& files, const TlsPem& pem) {
  const std::unique_ptr<X509_STORE, decltype(&X509_STORE_free)> store{X509_STORE_new(),
                                                                      X509_STORE_free};
  const auto free_list = [](STACK_OF(X509) * list) { sk_X509_free(list); };
  const std::unique_ptr<STACK_OF(X509), decltype(free_list)> issuers{sk_X509_new_null(), free_list};
  const std::vector<X509Ptr> chain = certificates_in(pem.chain);
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> check{X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free};
  if (!store || !issuers || !check) throw std::bad_alloc{};
  add_authorities(store.get(), pem.authorities);
  X509_STORE_set_flags(store.get(), X509_V_FLAG_NO_CHECK_TIME);
  X509_STORE_set_purpose(store.get(), X509_PURPOSE_SSL_SERVER);
  for (const X509Ptr& issuer : chain) sk_X509_push(issuers.get(), issuer.get());
  X509_STORE_CTX_init(check.get(), store.get(), chain.at(0).get(), issuers.get());
  if (X509_verify_cert(check.get()) == 1) return {};
  return Error{
      Cause::invalid_argument,
      fmt::format("nodes that trust \"{}\" would refuse \"{}\": {}. Give a certificate for "
                  "serverAuth that one of those authorities has signed, followed by its chain.",
                  files.ca, files.certificate,
                  X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get())))};
}

bool names_host(const TlsPem& pem, const std::string& host) {
  const std::vector<X509Ptr> chain = certificates_in(pem.chain);
  return !chain.empty() &&
         (X509_check_ip_asc(chain.front().get(), host.c_str(), 0) == 1 ||
          X509_check_host(chain.front().get(), host.data(), host.size(), 0, nullptr) == 1);
}

bool is_for_clients(const TlsPem& pem) {
  const std::vector<X509Ptr> chain = certificates_in(pem.chain);
  return !chain.empty() && (X509_get_extended_key_usage(chain.front().get()) & XKU_SSL_CLIENT) != 0;
}

std::vector<CertificateExpiry> expiries_of(const TlsFiles& files, const TlsPem& pem) {
  const auto end_of = [](const X509Ptr& one) { return time_of(X509_get0_notAfter(one.get())); };
  std::vector<CertificateExpiry> expiries;
  for (const auto& [file, text] :
       {std::pair{&files.certificate, &pem.chain}, std::pair{&files.ca, &pem.authorities}}) {
    const std::vector<X509Ptr> all = certificates_in(*text);
    const auto first = std::ranges::min_element(all, {}, end_of);
    if (first != all.end()) expiries.push_back({*file, subject_of(*first), end_of(*first)});
  }
  return expiries;
}

Status check_valid_yet(const TlsFiles& files, const TlsPem& pem, TimeMs now) {
  const std::vector<X509Ptr> chain = certificates_in(pem.chain);
  const TimeMs start = chain.empty() ? now : time_of(X509_get0_notBefore(chain.front().get()));
  if (start <= now) return {};
  return Error{Cause::invalid_argument,
               fmt::format("the certificate in {} becomes valid only on {}. Wait until then, or "
                           "check this machine's clock.",
                           files.certificate, date_of(start))};
}

std::string describe_expiry(const CertificateExpiry& certificate, TimeMs now) {
  return fmt::format("the certificate \"{:.200}\" in {} {} on {}", certificate.subject,
                     certificate.file, certificate.expires < now ? "expired" : "expires",
                     date_of(certificate.expires));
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
  if (X509_sign(made, key.get(), EVP_sha256()) == 0) return failed;
  return Certificate{written_by([&](BIO* out) { PEM_write_bio_X509(out, made); }), pem_of(key)};
}

}  // namespace keel::security
