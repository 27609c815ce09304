#pragma once

#include <keel/services/finding.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/scanner.hpp"
#include "broker/hosting/filters.hpp"

namespace keel::broker {

/// Lists a topic's messages in steps, in either direction. It merges the queues by the positions in
/// their indexes, so one position marks the place in all of them, and only what is listed or
/// filtered is read.
///
/// Threading: any thread that may wait for the disk and for filters.
class TopicLister {
 public:
  TopicLister(const BrokerLog& log, const MessageReader& messages, const CatalogManager& catalog,
              const Filters& filters, Scanner& scanner)
      : log_(log), messages_(messages), catalog_(catalog), filters_(filters), scanner_(scanner) {}

  /// As `Finding::list_topic`.
  Result<ListingPart> list(const TopicListing& listing) const;

 private:
  Result<std::vector<QueueKey>> readable_queues(const TopicListing& listing) const;
  /// The offsets of a queue that the list has yet to pass, among those below `end`.
  Result<QueueBounds> remaining(const TopicListing& listing, QueueKey queue, Position end) const;
  Result<SharedFilter> compile(const FilterExpression& filter) const;

  const BrokerLog& log_;
  const MessageReader& messages_;
  const CatalogManager& catalog_;
  const Filters& filters_;
  Scanner& scanner_;
};

}  // namespace keel::broker
