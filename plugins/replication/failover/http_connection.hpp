#pragma once

#include <keel/result.hpp>
#include <keel/tls.hpp>
#include <memory>
#include <string>

#include "common/clock.hpp"

namespace keel::replication {

/// Posts over HTTP or HTTPS, and keeps the connection. It uses no proxy and follows no redirection.
///
/// Threading: one caller at a time.
class HttpConnection {
 public:
  struct Answer {
    long status = 0;
    /// Up to 8 MiB.
    std::string body;
  };

  /// `tls` is null if no URL will need it. With no authorities, it trusts the system's.
  HttpConnection(Duration timeout, const TlsPem* tls);

  /// `authorization` may be empty. A failure of TLS has the cause `forbidden`.
  Result<Answer> post(const std::string& url, const std::string& body,
                      const std::string& authorization);

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace keel::replication
