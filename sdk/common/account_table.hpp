#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "common/services/accounts.hpp"

namespace keel {

/// The accounts that a node knows now: those of its own log, or its copies of the masters'.
///
/// Threading: any thread. It takes no other lock, so it can be asked while any is held.
class AccountTable final : public AccountCopies {
 public:
  using Shared = std::shared_ptr<const Account>;
  /// Stands for the node's own log where a broker group's name is asked for.
  static constexpr std::string_view own_log{};

  /// Of the broker groups that have the account, the first by name decides.
  Shared find(std::string_view name) const {
    const std::shared_lock lock{mutex_};
    for (const auto& [broker, accounts] : by_broker_) {
      if (const auto found = accounts.find(name); found != accounts.end()) return found->second;
    }
    return nullptr;
  }

  void replace(std::string_view broker, std::vector<Account> accounts) override {
    ByName fresh;
    for (Account& account : accounts) {
      const auto shared = std::make_shared<const Account>(std::move(account));
      fresh.emplace(shared->name, shared);
    }
    const std::scoped_lock lock{mutex_};
    by_broker_[std::string{broker}].swap(fresh);
    ++version_;
  }

  /// For the own log. Null erases the account.
  void set(const std::string& name, Shared account) {
    const std::scoped_lock lock{mutex_};
    ByName& own = by_broker_[std::string{own_log}];
    own.erase(name);
    if (account) own.emplace(name, std::move(account));
    ++version_;
  }

  std::uint64_t version() const {
    const std::shared_lock lock{mutex_};
    return version_;
  }

 private:
  using ByName = std::map<std::string, Shared, std::less<>>;

  mutable std::shared_mutex mutex_;
  std::map<std::string, ByName> by_broker_;
  std::uint64_t version_ = 0;
};

}  // namespace keel
