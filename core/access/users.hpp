// The [users.NAME] tables, and the one place that decides what each user may do.
#pragma once

#include <keel/host.hpp>
#include <keel/services/guarding.hpp>
#include <map>
#include <span>
#include <vector>

#include "access/networks.hpp"

namespace keel {

struct User {
  /// Patterns. See `access::user_settings`.
  using Names = std::vector<std::string>;

  std::string name;
  std::string secret;
  bool is_admin = false;
  bool is_observer = false;
  Names publish = {};
  Names subscribe = {};
  Names groups = {};
  Names managed_topics = {};
  Names managed_groups = {};
  /// Empty: anywhere.
  std::vector<access::Network> networks = {};
};

namespace access {

std::span<const keel_setting> user_settings();

class Users final : public Guard {
 public:
  explicit Users(std::optional<std::string_view> cluster_secret);

  /// Only before anything else is called.
  Status add(const std::string& name, Host table);

  bool has_users() const override { return !users_.empty(); }
  bool has_cluster_secret() const override { return has_cluster_secret_; }
  Result<std::shared_ptr<const User>> authenticate(const Proof& proof) const override;
  Status authorize(const Caller& caller, const Need& need) const override {
    return has_users() ? authorize_always(caller, need) : Status{};
  }
  const Caller& node() const override { return node_; }
  const Credentials& node_credentials() const override { return credentials_; }

  /// As `authorize`, but it asks for credentials even on a node without users.
  static Status authorize_always(const Caller& caller, const Need& need);

 private:
  const bool has_cluster_secret_;
  const Credentials credentials_;
  const Caller node_;
  std::map<std::string, std::shared_ptr<const User>, std::less<>> users_;
};

}  // namespace access
}  // namespace keel
