#pragma once

#include <keel/services/popping.hpp>
#include <random>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/fetcher.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/deferred/retries.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

class Popper {
 public:
  Popper(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog, Filters& filters,
         const StartRule& start_rule, Retries& retries, LongPolls& long_polls, Fetcher& fetcher,
         Traffic& traffic);

  Result<PopResult> pop(const PopRequest& request, MessageSink sink);
  Result<std::vector<LeaseState>> ack(std::string_view group, std::string_view topic,
                                      std::span<const LeaseId> leases);
  /// Makes one append of them all, and gives an outcome for each.
  std::vector<Result<LeaseState>> ack(std::span<const Acknowledgement> acks);
  Result<std::vector<LeaseState>> extend(std::string_view group, std::string_view topic,
                                         std::span<const LeaseId> leases,
                                         std::int64_t invisible_ms);
  Status dead_letter(std::string_view group, std::string_view topic, const LeaseId& lease);
  Result<LeaseId> change_invisible(std::string_view group, std::string_view topic,
                                   const LeaseId& lease, std::int64_t invisible_ms);

 private:
  using LeaseChange = FunctionRef<Status(Writer&, const LeasedMessage&, const Lease&)>;

  /// Ends the leases that are current, and passes each to `then`.
  Result<std::vector<LeaseState>> end_current(std::string_view group, std::string_view topic,
                                              std::span<const LeaseId> leases, LeaseChange then);

  BrokerLog& log_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  Filters& filters_;
  const StartRule& start_rule_;
  Retries& retries_;
  LongPolls& long_polls_;
  Fetcher& fetcher_;
  Traffic& traffic_;

  /// Picks the queue that a pop starts at. Guarded by the write lock.
  std::minstd_rand random_;
};

}  // namespace keel::broker
