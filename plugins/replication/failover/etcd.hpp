#pragma once

#include <keel/result.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/socket.hpp"

namespace keel::replication {

/// The JSON gateway of an etcd cluster, over one kept connection.
///
/// Threading: one caller at a time.
class Etcd {
 public:
  Etcd(std::vector<Address> members, Duration timeout);
  ~Etcd();

  /// Returns the body of the answer. After a failure the request may still take effect, and the
  /// next call goes to the next member.
  Result<std::string> post(std::string_view path, std::string body);

 private:
  struct Connection;

  std::vector<Address> members_;
  Duration timeout_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace keel::replication
