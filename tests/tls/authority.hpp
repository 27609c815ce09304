// Certificates for tests, made by the openssl command as an operator would make them.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <vector>

#include "plugins/replication/replica_process.hpp"
#include "support/faked_clock.hpp"
#include "support/files.hpp"

namespace keel::test {

/// The paths of a certificate and its key.
struct Identity {
  std::string certificate;
  std::string key;

  void overwrite_with(const Identity& other) const {
    write_file(certificate, read_file(other.certificate));
    write_file(key, read_file(other.key));
  }
};

struct CertificateRequest {
  std::string subject = "/O=Keel";
  std::string names = "IP:127.0.0.1,IP:" + own_address(0).substr(0, own_address(0).find(':'));
  std::string usage = "serverAuth,clientAuth";
  /// With -1, it has expired.
  int days = 365;
};

class Authority {
 public:
  explicit Authority(const std::string& name = "test CA", int days = 3'650) {
    openssl({"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
             "-days", std::to_string(days), "-subj", "/CN=" + name, "-keyout", "ca.key", "-out",
             "ca.pem"});
  }

  std::string file() const { return folder_.path() / "ca.pem"; }

  Identity issue(const CertificateRequest& request = {}) {
    const std::string stem = folder_.path() / std::to_string(++issued_);
    openssl({"req", "-new", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
             "-subj", request.subject, "-addext", "subjectAltName=" + request.names, "-addext",
             "extendedKeyUsage=" + request.usage, "-keyout", stem + ".key", "-out", "request.pem"});
    // Newer releases of OpenSSL refuse a negative number of days.
    const FakedClock past;
    past.set_offset(TimeMs{request.days - 1} * 86'400'000);
    openssl({"x509", "-req", "-in", "request.pem", "-copy_extensions", "copy", "-CA", "ca.pem",
             "-CAkey", "ca.key", "-days", std::to_string(std::max(request.days, 1)), "-out",
             stem + ".pem"},
            request.days < 0 ? past.environment() : std::vector<std::string>{});
    return {stem + ".pem", stem + ".key"};
  }

  Identity issue_to_user(const std::string& name) {
    return issue({.subject = "/CN=" + name, .usage = "clientAuth"});
  }

  /// A [tls] table. With no mode, it has the default.
  std::string table(const Identity& own, std::string_view mode = {}) const {
    return fmt::format("\n[tls]\ncertificate = '{}'\nprivate_key = '{}'\nca = '{}'\n{}\n",
                       own.certificate, own.key, file(),
                       mode.empty() ? "" : fmt::format("between_nodes = '{}'", mode));
  }

 private:
  void openssl(std::vector<std::string> arguments,
               std::vector<std::string> environment = {}) const {
    KeelProcess process{std::move(arguments), folder_.path(), std::move(environment), "openssl"};
    if (process.wait() != 0) throw std::runtime_error(process.errors());
  }

  TempDir folder_;
  int issued_ = 0;
};

}  // namespace keel::test
