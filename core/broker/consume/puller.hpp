#pragma once

#include <keel/services/pulling.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/lost_tail_guard.hpp"
#include "broker/consume/resetter.hpp"
#include "broker/consume/scanner.hpp"
#include "broker/groups/members.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/log/long_polls.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

class Puller {
 public:
  Puller(const BrokerLog& log, CatalogManager& catalog, const Members& members, Filters& filters,
         const MessageReader& messages, const LongPolls& long_polls, Scanner& scanner,
         Resetter& resetter, LostTailGuard& lost_tail_guard, Traffic& traffic);

  Result<PullResult> pull(const PullRequest& request, MessageSink sink);

 private:
  Result<SharedFilter> filter_for(const PullRequest& request, const GroupConfig& group);
  Result<PullResult> read(const PullRequest& request, GroupQueue reader,
                          const SharedFilter& selector, MessageSink sink);
  QueueOffset where_to_read(const PullRequest& request, GroupQueue reader, QueueBounds bounds);

  const BrokerLog& log_;
  CatalogManager& catalog_;
  const Members& members_;
  Filters& filters_;
  const MessageReader& messages_;
  const LongPolls& long_polls_;
  Scanner& scanner_;
  Resetter& resetter_;
  LostTailGuard& lost_tail_guard_;
  Traffic& traffic_;
};

}  // namespace keel::broker
