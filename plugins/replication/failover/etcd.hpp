#pragma once

#include <keel/result.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "failover/etcd_options.hpp"
#include "failover/http_connection.hpp"

namespace keel::replication {

/// The JSON gateway of an etcd cluster, over one kept connection. With a user, it logs in whenever
/// etcd asks for that, so authentication can be turned on while it runs.
///
/// Threading: one caller at a time.
class Etcd {
 public:
  explicit Etcd(EtcdOptions options) : options_(std::move(options)) {}

  /// Returns the body of the answer. After a failure the request may still take effect, and the
  /// next call goes to the next member.
  Result<std::string> post(std::string_view path, const std::string& body);

 private:
  Result<HttpConnection::Answer> post_as_user(std::string_view path, const std::string& body);
  Result<HttpConnection::Answer> post_once(std::string_view path, const std::string& body);

  /// The first member is the one in use.
  EtcdOptions options_;
  std::optional<HttpConnection> connection_;
  /// What the connection was made with.
  std::shared_ptr<const TlsPem> pem_;
  std::string token_;
};

}  // namespace keel::replication
