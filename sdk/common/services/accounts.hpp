// The users that are kept in the log, and their rules. RocketMQ calls this ACL 2.0.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

/// The bits of `AccessRule::verbs`. They are part of the store's format, as ResourceKind is.
namespace verb {
inline constexpr std::uint8_t publish = 1;
inline constexpr std::uint8_t subscribe = 2;
inline constexpr std::uint8_t create = 4;
inline constexpr std::uint8_t update = 8;
inline constexpr std::uint8_t remove = 16;
inline constexpr std::uint8_t get = 32;
inline constexpr std::uint8_t list = 64;
inline constexpr std::uint8_t all = 128;
}  // namespace verb

enum class ResourceKind : std::uint8_t { any, cluster, name_space, topic, group };

/// What a rule is about. An account has at most one rule for each.
struct RuleScope {
  ResourceKind kind = ResourceKind::any;
  /// A name, or the start of names followed by "*".
  std::string pattern = "*";
  /// The rule counts only where no other rule matches.
  bool is_default = false;

  bool operator==(const RuleScope&) const = default;
};

struct AccessRule {
  RuleScope scope = {};
  std::uint8_t verbs = 0;
  /// Addresses or CIDR blocks. Empty: anywhere.
  std::vector<std::string> addresses = {};
  bool allows = false;

  bool operator==(const AccessRule&) const = default;
};

/// Each member is the key of the same name in a [users.NAME] table.
struct UserRights {
  std::vector<std::string> publish = {};
  std::vector<std::string> subscribe = {};
  std::vector<std::string> groups = {};
  std::vector<std::string> manage_topics = {};
  std::vector<std::string> manage_groups = {};
  std::vector<std::string> addresses = {};
  bool observe = false;

  bool operator==(const UserRights&) const = default;
};

struct Account {
  std::string name = {};
  /// Empty for a caller who may not read it.
  std::string secret = {};
  /// It may do everything, whatever its rules say.
  bool is_super = false;
  bool is_enabled = true;
  std::vector<AccessRule> rules = {};
  /// It is accepted as `secret` is. Empty if there is none, or for a caller who may not read it.
  std::string second_secret = {};
  /// What `AccountChange::changed_at` was when each secret was set.
  TimeMs secret_set_at = 0;
  TimeMs second_secret_set_at = 0;
  /// They count besides the rules, except where a rule denies.
  UserRights rights = {};

  bool operator==(const Account&) const = default;
};

/// What is unset stays as it is.
struct AccountChange {
  std::string name;
  std::optional<std::string> secret = {};
  std::optional<bool> is_super = {};
  std::optional<bool> is_enabled = {};
  /// An empty one removes it.
  std::optional<std::string> second_secret = {};
  /// Each replaces the list of that name in UserRights.
  std::map<std::string, std::vector<std::string>> lists = {};
  std::optional<bool> observe = {};
  /// The operator gives every broker group the same time, so that their secrets can be compared
  /// without being shown. Zero if it is unknown.
  TimeMs changed_at = 0;
  /// For `create`: it is no mistake if the user exists with exactly these settings.
  bool may_repeat = false;
};

/// Every call is refused on a node whose file has no users, since only the file turns
/// authentication on.
///
/// Threading: any thread. A change is answered once it is as safe as an acknowledged send.
class Accounts {
 public:
  /// Sorted by name.
  virtual void list(const Caller& caller, Done<Result<std::vector<Account>>> done) = 0;
  virtual Result<std::optional<Account>> find(const Caller& caller,
                                              std::string_view name) const = 0;
  /// It grows with every change since the node started.
  virtual Result<std::uint64_t> version(const Caller& caller) const = 0;

  virtual void create(const Caller& caller, const AccountChange& change, Done<Status> done) = 0;
  virtual void update(const Caller& caller, const AccountChange& change, Done<Status> done) = 0;
  virtual void remove(const Caller& caller, std::string_view name, Done<Status> done) = 0;

  /// Each rule replaces the one with its scope, or is added.
  virtual void put_rules(const Caller& caller, std::string_view name,
                         const std::vector<AccessRule>& rules, Done<Status> done) = 0;
  /// With no scope, it erases them all.
  virtual void erase_rules(const Caller& caller, std::string_view name,
                           const std::optional<RuleScope>& scope, Done<Status> done) = 0;

 protected:
  ~Accounts() = default;
};

/// How a node with no storage learns the accounts: a transport fetches them from the masters.
///
/// Threading: any thread.
class AccountCopies {
 public:
  /// Replaces all that is known from this broker group.
  virtual void replace(std::string_view broker, std::vector<Account> accounts) = 0;

 protected:
  ~AccountCopies() = default;
};

}  // namespace keel
