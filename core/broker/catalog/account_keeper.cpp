#include "broker/catalog/account_keeper.hpp"

#include "broker/state/errors.hpp"

namespace keel::broker {

Status AccountKeeper::edit(const std::string& name,
                           FunctionRef<Status(std::optional<Account>&)> change) {
  // All of them must fit in one reply.
  constexpr std::size_t max_bytes = std::size_t{8} << 20;
  return log_.write([&](Writer& writer) -> Status {
    const auto& accounts = writer.state().accounts;
    const Account* before = accounts.find(name);
    std::optional<Account> after = before != nullptr ? std::optional{*before} : std::nullopt;
    if (Status changed = change(after); !changed) return changed;

    const std::size_t others =
        accounts.index().total - (before != nullptr ? AccountBytes::of(*before) : 0);
    if (after && others + AccountBytes::of(*after) > max_bytes) {
      return fail(Cause::limit_reached,
                  "users and rules would take more than {} MiB. Delete some, or use patterns.",
                  max_bytes >> 20);
    }
    after ? writer.put(accounts, name, *after) : writer.erase(accounts, name);
    Status flushed = writer.flush();
    if (flushed) table_.set(name, after ? std::make_shared<Account>(*after) : nullptr);
    return flushed;
  });
}

std::vector<Account> AccountKeeper::all() const {
  std::vector<Account> accounts;
  log_.for_each_row(&State::accounts, [&](const State&, const std::string&, const Account& one) {
    accounts.push_back(one);
    return Visit::proceed;
  });
  return accounts;
}

void AccountKeeper::notice(const Change& change) {
  if (change.table != decltype(State::accounts)::number) return;
  std::string name;
  Account account;
  ByteReader in{change.row};
  decode(in, name);
  if (change.operation == Change::Operation::erase) return table_.set(name, nullptr);
  decode(in, account);
  table_.set(name, std::make_shared<Account>(std::move(account)));
}

}  // namespace keel::broker
