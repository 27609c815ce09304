// The [users.NAME] tables and the accounts in the log, and the one place that decides what each
// user may do.
#pragma once

#include <keel/host.hpp>
#include <keel/services/guarding.hpp>
#include <map>
#include <span>
#include <vector>

#include "access/networks.hpp"
#include "access/user_cache.hpp"
#include "common/account_table.hpp"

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
  bool reads_secrets = false;
  /// It has only a name and a secret here. Its account is looked up for each decision, so that a
  /// change also reaches the requests and streams that are under way.
  bool is_from_log = false;
  /// An authenticator has found it. Each decision takes its latest answer, for the same reason.
  bool is_from_plugin = false;
};

namespace access {

std::span<const keel_setting> user_settings();

class Users final : public Guard {
 public:
  explicit Users(std::optional<std::string_view> cluster_secret, std::string_view cluster = {},
                 std::shared_ptr<const AccountTable> accounts = std::make_shared<AccountTable>());

  /// Only before anything else is called.
  Status add(const std::string& name, Host table);

  /// Only before anything else is called. The cache outlives this object's use.
  void use_plugins(UserCache& cache) { cache_ = &cache; }

  bool has_users() const override { return !users_.empty() || cache_ != nullptr; }
  bool has_cluster_secret() const override { return has_cluster_secret_; }
  Result<std::shared_ptr<const User>> authenticate(const Proof& proof) const override;
  bool must_look_up(std::string_view name) const override {
    return is_for_plugins(name) && cache_->must_look_up(name);
  }
  void look_up(std::string_view name, std::function<void()> done) const override {
    is_for_plugins(name) ? cache_->look_up(name, std::move(done)) : done();
  }
  std::string_view name_of(const Caller& caller) const override {
    return caller.user ? std::string_view{caller.user->name} : std::string_view{};
  }

  Status authorize(const Caller& caller, const Need& need) const override {
    if (!has_users()) return {};
    if (caller.user && caller.user->is_from_plugin) return authorize_found(*caller.user, need);
    return caller.user && caller.user->is_from_log ? authorize_account(caller, need)
                                                   : authorize_always(caller, need);
  }
  const Caller& node() const override { return node_; }
  const Credentials& node_credentials() const override { return credentials_; }

  /// As `authorize`, but it asks for credentials even on a node without users, and it gives a user
  /// from the log no rights.
  static Status authorize_always(const Caller& caller, const Need& need);

  const AccountTable& accounts() const { return *accounts_; }
  /// Whether an account may have this name.
  Status check_account_name(std::string_view name) const;
  /// Whether the caller is an admin from the file, or a super user from the log.
  bool is_super(const Caller& caller) const;

 private:
  /// Whether only an authenticator could know the name.
  bool is_for_plugins(std::string_view name) const;
  Status authorize_found(const User& user, const Need& need) const;
  std::shared_ptr<const User> find(std::string_view name) const;
  /// Null once it has been deleted or disabled, or has another secret.
  AccountTable::Shared account_of(const User& user) const;
  Status authorize_account(const Caller& caller, const Need& need) const;

  const std::string cluster_;
  const std::shared_ptr<const AccountTable> accounts_;
  const bool has_cluster_secret_;
  const Credentials credentials_;
  const Caller node_;
  std::map<std::string, std::shared_ptr<const User>, std::less<>> users_;
  UserCache* cache_ = nullptr;
};

}  // namespace access
}  // namespace keel
