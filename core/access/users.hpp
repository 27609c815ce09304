// The [users.NAME] tables and the accounts in the log, and the one place that decides what each
// user may do.
#pragma once

#include <atomic>
#include <deque>
#include <keel/host.hpp>
#include <keel/services/guarding.hpp>
#include <map>
#include <span>
#include <vector>

#include "access/audit_log.hpp"
#include "access/rights.hpp"
#include "access/user_cache.hpp"
#include "common/account_table.hpp"

namespace keel {

/// A Caller's user says only who has logged in, and with which secret. Each decision looks the name
/// up again, so that a change also reaches the requests and streams that are under way.
struct User {
  std::string name;
  /// In a Caller, it is the secret that the client has proved, and empty after a certificate.
  std::string secret = {};
  std::string second_secret = {};
  access::UserSource source = access::UserSource::file;
  bool is_admin = false;
  bool reads_secrets = false;
  UserRights rights = {};
};

namespace access {

std::span<const keel_setting> user_settings();

/// The [users.NAME] tables of one configuration.
using FileUsers = std::map<std::string, std::shared_ptr<const User>, std::less<>>;

Result<std::shared_ptr<const User>> read_user(const std::string& name, Host table);

class Users final : public Guard {
 public:
  explicit Users(std::optional<std::string_view> cluster_secret, std::string_view cluster = {},
                 std::shared_ptr<const AccountTable> accounts = std::make_shared<AccountTable>());

  // These four are only for before anything else is called.
  Status add(const std::string& name, Host table);
  Status accept_second_cluster_secret(std::string_view secret);
  /// The cache outlives this object's use.
  void use_plugins(UserCache& cache);
  AuditLog& audit_log() { return audit_log_; }

  /// For a reload, of which only one runs at a time. It does not turn authentication on or off.
  void replace(FileUsers users);

  bool has_users() const override { return has_users_; }
  bool has_cluster_secret() const override { return has_cluster_secret_; }
  Result<std::shared_ptr<const User>> authenticate(const Proof& proof) const override;
  Result<std::shared_ptr<const User>> authenticate_certificate(
      std::string_view name, const IpEndpoint& from) const override;
  bool must_look_up(std::string_view name) const override;
  void look_up(std::string_view name, std::function<void()> done) const override;
  std::string_view name_of(const Caller& caller) const override {
    return caller.user ? std::string_view{caller.user->name} : std::string_view{};
  }

  Status authorize(const Caller& caller, const Need& need) const override {
    return has_users() ? with_refusal_audited(caller, need, decide(caller, need)) : Status{};
  }
  Status decide(const Caller& caller, const Need& need) const override;
  bool allows_some_name(const Caller& caller, const Need& need) const override;
  void audit(const Caller& caller, std::string_view action, std::string_view subject,
             const Status& outcome) const override;
  const Caller& node() const override { return node_; }
  const Credentials& node_credentials() const override { return credentials_; }

  /// As `authorize`, but it asks for credentials even on a node without users, and it gives a user
  /// from the log no rights.
  Status authorize_always(const Caller& caller, const Need& need) const;

  const AccountTable& accounts() const { return *accounts_; }
  /// Whether an account may have this name.
  Status check_account_name(std::string_view name) const;
  /// Whether the caller is an admin from the file, or a super user from the log.
  bool is_super(const Caller& caller) const;
  bool reads_secrets(const Caller& caller) const;
  /// The client in whose name a node makes this call, as this node knows that user. For any other
  /// call it is the caller itself.
  Caller client_of(const Caller& caller) const;

 private:
  using Found = Result<std::shared_ptr<const User>>;

  /// Whether only an authenticator could know the name.
  bool is_for_plugins(std::string_view name) const;
  /// Null if the name is unknown or disabled.
  Found find(std::string_view name) const;
  Found authenticate_node(const Proof& proof) const;
  /// Audits the failure of a login. `known` is null if no user has the name.
  Error refuse_login(const User* known, const Proof& proof, std::string_view reason,
                     Error answer) const;
  Found admit(std::shared_ptr<const User> login, const User& known, const Proof& proof) const;
  /// These two give null once the user has gone, or no longer has the secret of this login.
  const User* file_user_of(const User& login) const;
  AccountTable::Shared account_of(const User& login) const;
  Status decide_for_user(const Caller& caller, const Need& need) const;
  Status with_refusal_audited(const Caller& caller, const Need& need, Status allowed) const;

  const std::string cluster_;
  const std::shared_ptr<const AccountTable> accounts_;
  const bool has_cluster_secret_;
  const Credentials credentials_;
  std::string second_cluster_secret_;
  const Caller node_;
  bool has_users_ = false;
  /// Those of earlier configurations stay, so that a request needs no lock to read them.
  std::deque<FileUsers> all_file_users_ = std::deque<FileUsers>(1);
  std::atomic<const FileUsers*> file_users_ = &all_file_users_.front();
  UserCache* cache_ = nullptr;
  mutable AuditLog audit_log_;
};

/// Wraps `done`, so that its outcome is also written to the audit log.
template <typename Outcome>
Done<Outcome> audited(const Guard& guard, const Caller& caller, std::string_view action,
                      std::string_view subject, Done<Outcome> done) {
  return [&guard, caller, action = std::string{action}, subject = std::string{subject},
          done = std::move(done)](Outcome outcome) {
    guard.audit(caller, action, subject, outcome ? Status{} : Status{outcome.error()});
    done(std::move(outcome));
  };
}

}  // namespace access
}  // namespace keel
