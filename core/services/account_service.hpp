#pragma once

#include "common/services/accounts.hpp"
#include "services/service.hpp"

namespace keel::services {

/// Serves the users in the log, and their rules.
class AccountService final : private Service, public Accounts {
 public:
  using Service::Service;

  void list(const Caller& caller, Done<Result<std::vector<Account>>> done) override;
  Result<std::optional<Account>> find(const Caller& caller, std::string_view name) const override;
  Result<std::uint64_t> version(const Caller& caller) const override;
  void create(const Caller& caller, const AccountChange& change, Done<Status> done) override;
  void update(const Caller& caller, const AccountChange& change, Done<Status> done) override;
  void remove(const Caller& caller, std::string_view name, Done<Status> done) override;
  void put_rules(const Caller& caller, std::string_view name, const std::vector<AccessRule>& rules,
                 Done<Status> done) override;
  void erase_rules(const Caller& caller, std::string_view name,
                   const std::optional<RuleScope>& scope, Done<Status> done) override;

 private:
  using Edit = FunctionRef<Status(std::optional<Account>&)>;

  Status check_cluster(const Caller& caller, Action action) const;
  void edit(const Caller& caller, std::string_view name, Done<Status> done, Edit change);
};

}  // namespace keel::services
