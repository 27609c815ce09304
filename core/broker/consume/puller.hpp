#pragma once

#include <keel/services/pulling.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/scanner.hpp"
#include "broker/groups/members.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/log/long_polls.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/metrics/traffic.hpp"
#include "broker/consume/known_readers.hpp"

namespace keel::broker {

class Puller {
 public:
  Puller(BrokerLog& log, CatalogManager& catalog, const Members& members, Filters& filters,
         const MessageReader& messages, const LongPolls& long_polls, Scanner& scanner,
         KnownReaders& known_readers, Traffic& traffic);

  Result<PullResult> pull(const PullRequest& request, MessageSink sink,
                          const IpEndpoint& connection = {});

 private:
  Result<EffectiveSubscription> subscription_for(const PullRequest& request, const GroupConfig& group);
  Result<OffsetHolder> identify(const PullRequest& request, GroupQueue reader,
                                const IpEndpoint& connection);
  QueueOffset where_to_read(const OffsetHolder& holder, QueueOffset wanted, QueueBounds bounds);
  Result<PullResult> read(const PullRequest& request, const OffsetHolder& holder,
                          const SharedFilter& selector, MessageSink sink);
  void record_passage(const PullRequest& request, GroupQueue reader, const SharedFilter& selector,
                      QueueOffset end);

  BrokerLog& log_;
  CatalogManager& catalog_;
  const Members& members_;
  Filters& filters_;
  const MessageReader& messages_;
  const LongPolls& long_polls_;
  Scanner& scanner_;
  KnownReaders& known_readers_;
  Traffic& traffic_;
};

}  // namespace keel::broker
