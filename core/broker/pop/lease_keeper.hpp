#pragma once

#include <keel/services/popping.hpp>
#include <span>
#include <vector>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/deferred/retries.hpp"

namespace keel::broker {

Status check_invisible_time(std::int64_t invisible_ms);

/// Ends, extends and replaces the leases that pops have given out. keel/services/popping.hpp
/// describes each call.
///
/// Threading: any thread. Only `dead_letter` may wait for the disk.
class LeaseKeeper {
 public:
  LeaseKeeper(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
              Retries& retries, LongPolls& long_polls)
      : log_(log),
        messages_(messages),
        catalog_(catalog),
        retries_(retries),
        long_polls_(long_polls) {}

  /// Makes one append of a turn's acknowledgements, and gives an outcome for each.
  std::vector<Result<LeaseState>> ack(std::span<const Acknowledgement> named);
  Result<std::vector<LeaseState>> ack(std::string_view group, std::string_view topic,
                                      std::span<const LeaseId> leases);
  Result<LeaseId> hide(std::string_view group, std::string_view topic, const LeaseId& lease,
                       std::int64_t invisible_ms, LeaseChange change = LeaseChange::replace);
  Status dead_letter(std::string_view group, std::string_view topic, const LeaseId& lease);

 private:
  BrokerLog& log_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  Retries& retries_;
  LongPolls& long_polls_;
};

}  // namespace keel::broker
