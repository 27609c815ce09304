#pragma once

#include <keel/services/pulling.hpp>
#include <map>
#include <mutex>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/known_readers.hpp"
#include "broker/consume/scanner.hpp"
#include "broker/groups/members.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/log/long_polls.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

class Puller {
 public:
  Puller(BrokerLog& log, CatalogManager& catalog, const Members& members, Filters& filters,
         const MessageReader& messages, const LongPolls& long_polls, Scanner& scanner,
         KnownReaders& known_readers, Traffic& traffic);

  Result<PullResult> pull(const PullRequest& request, MessageSink sink,
                          const IpEndpoint& connection = {});

 private:
  struct Reader : OffsetHolder {
    /// A redirect that the log could not take.
    std::optional<Redirect> unstored = {};
  };
  Result<EffectiveSubscription> subscription_for(const PullRequest& request,
                                                 const GroupConfig& group);
  Reader identify(const PullRequest& request, GroupQueue reader, const IpEndpoint& connection);
  QueueOffset where_to_read(const Reader& reader, QueueOffset wanted, QueueBounds bounds);
  bool has_followed(const OffsetHolder& holder, const Redirect& redirect);
  Result<PullResult> read(const PullRequest& request, const Reader& holder,
                          const SharedFilter& selector, MessageSink sink);
  /// For a pull whose filter only the client knows.
  void record_start(GroupQueue reader, QueueOffset first);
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

  std::mutex mutex_;
  /// The redirects that were followed while the log took nothing. Otherwise those readers would be
  /// sent back without end.
  std::map<OffsetHolder, Redirect> followed_unstored_;
};

}  // namespace keel::broker
