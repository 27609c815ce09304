#pragma once

#include <keel/services/offsets.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/known_readers.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/groups/members.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

class OffsetStore {
 public:
  OffsetStore(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
              const StartRule& start_rule, KnownReaders& known_readers, const Members& members,
              const Traffic& traffic);

  QueueBounds bounds(QueueName queue) const;
  Result<QueueOffset> offset_at(QueueName queue, TimeMs time) const;
  Result<std::optional<TimeMs>> oldest_time(QueueName queue) const;
  std::optional<QueueOffset> committed(std::string_view group, QueueName queue) const;
  std::optional<QueueOffset> starting_point(std::string_view group, QueueName queue);
  Status commit(std::string_view group, QueueName queue, QueueOffset next,
                Committer committer = Committer::consumer, const IpEndpoint& connection = {});

  /// For an offset that another broker has kept so far.
  Status import(std::string_view group, QueueName queue, QueueOffset next);

 private:
  std::optional<QueueKey> find_queue(QueueName queue) const;
  Result<GroupQueue> check_commit(std::string_view group, QueueName queue, QueueOffset next);

  BrokerLog& log_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  const StartRule& start_rule_;
  KnownReaders& known_readers_;
  const Members& members_;
  const Traffic& traffic_;
};

}  // namespace keel::broker
