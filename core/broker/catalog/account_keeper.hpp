#pragma once

#include <optional>

#include "broker/log/broker_log.hpp"
#include "common/account_table.hpp"

namespace keel::broker {

/// Stores accounts in the log, and keeps the node's AccountTable equal to what the log says.
///
/// Threading: any thread.
class AccountKeeper {
 public:
  AccountKeeper(BrokerLog& log, AccountTable& table) : log_(log), table_(table) {}

  /// `change` gets the account, or nothing if there is none, and leaves what is to be stored.
  Status edit(const std::string& name, FunctionRef<Status(std::optional<Account>&)> change);
  std::vector<Account> all() const;

  /// After recovery.
  void publish_all() { table_.replace(AccountTable::own_log, all()); }
  /// For a change from another's log.
  void notice(const Change& change);

 private:
  BrokerLog& log_;
  AccountTable& table_;
};

}  // namespace keel::broker
