#pragma once

#include <keel/services/offsets.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

class OffsetStore {
 public:
  OffsetStore(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
              const StartRule& start_rule);

  QueueBounds bounds(QueueName queue) const;
  Result<QueueOffset> offset_at(QueueName queue, TimeMs time) const;
  Result<std::optional<TimeMs>> oldest_time(QueueName queue) const;
  std::optional<QueueOffset> committed(std::string_view group, QueueName queue) const;
  std::optional<QueueOffset> starting_point(std::string_view group, QueueName queue);
  Status commit(std::string_view group, QueueName queue, QueueOffset next);

 private:
  std::optional<QueueKey> find_queue(QueueName queue) const;

  BrokerLog& log_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  const StartRule& start_rule_;
};

}  // namespace keel::broker
