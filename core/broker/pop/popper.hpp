#pragma once

#include <atomic>
#include <keel/services/popping.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/scanner.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/deferred/retries.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/lite/lite_inboxes.hpp"
#include "broker/metrics/traffic.hpp"
#include "broker/pop/busy_queues.hpp"
#include "broker/pop/pop_filters.hpp"
#include "broker/pop/retry_queues.hpp"

namespace keel::broker {

struct PopPlan;
struct PopRound;

/// Serves pops. It reads and filters with no lock held, and takes the write lock only to check its
/// plan and store the leases. A pop that finds nothing does not take it at all.
///
/// Threading: any thread.
class Popper {
 public:
  Popper(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog, Filters& filters,
         PopFilters& pop_filters, const Members& members, const StartRule& start_rule,
         Retries& retries, LongPolls& long_polls, Scanner& scanner, LiteInboxes& lite_inboxes,
         Traffic& traffic, const MemoryBudget& memory, Host host);

  Result<PopResult> pop(const PopRequest& request, MessageSink sink);

  // These are as in keel/services/popping.hpp.
  Result<GroupConfig> provide_group(std::string_view group, std::string_view topic,
                                    std::optional<bool> is_fifo);
  Status subscribe(std::string_view group, const Subscription& subscription) {
    return pop_filters_.subscribe(group, subscription);
  }

 private:
  /// Records that the group reads the topic, and with which filter.
  Result<FiltersInUse> join(const PopRequest& request, const ReadAccess& access);
  RetryQueues retry_queues_for(const PopRequest& request) const;
  Result<PopResult> try_pop(const PopRequest& request, MessageSink sink);
  Result<PopResult> try_lite_pop(PopRequest request, const ReadAccess& access, MessageSink sink);
  PopRound new_round(const PopRequest& request, const ReadAccess& access,
                     const FiltersInUse& in_use, const SharedFilter& filter,
                     BusyQueues::Claims& claims, const WaitPoint& place_in_line);
  /// Passes on the messages of a round whose plan has been stored.
  Result<PopResult> answer(const PopRound& round, const ReadAccess& access, TimeMs taken_at,
                           MessageSink sink);
  void count(const Traffic::Read& done, const ReadAccess& access, std::int64_t redelivered);

  /// Gives the time that names the new leases, or nothing if the plan was outdated.
  Result<std::optional<TimeMs>> store(const PopRequest& request, PopPlan& plan);

  BrokerLog& log_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  Filters& filters_;
  PopFilters& pop_filters_;
  const Members& members_;
  const StartRule& start_rule_;
  Retries& retries_;
  LongPolls& long_polls_;
  Scanner& scanner_;
  LiteInboxes& lite_inboxes_;
  Traffic& traffic_;
  const std::size_t max_lease_bytes_;
  Host host_;
  BusyQueues busy_queues_;
  /// Picks the queue that a pop starts at.
  std::atomic<std::uint32_t> pops_ = 0;
  /// These keep a lease that a reset has ended from sharing its name with one of the same
  /// millisecond.
  std::atomic<TimeMs> latest_name_ = 0;
  std::atomic<TimeMs> name_before_fresh_start_ = 0;
};

}  // namespace keel::broker
