#pragma once

#include <keel/services/offsets.hpp>

#include "broker/consume/start_rule.hpp"
#include "broker/directory.hpp"
#include "broker/log/ledger.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

class OffsetKeeper final : public Offsets {
 public:
  OffsetKeeper(Ledger& ledger, const MessageReader& messages, Directory& directory,
               const StartRule& start_rule);

  QueueBounds bounds(QueueName queue) const override;
  Result<QueueOffset> offset_at(QueueName queue, TimeMs time) const override;
  Result<std::optional<TimeMs>> oldest_time(QueueName queue) const override;
  std::optional<QueueOffset> committed(std::string_view group, QueueName queue) const override;
  std::optional<QueueOffset> starting_point(std::string_view group, QueueName queue) override;
  Status commit(std::string_view group, QueueName queue, QueueOffset next) override;

 private:
  std::optional<QueueKey> find_queue(QueueName queue) const;

  Ledger& ledger_;
  const MessageReader& messages_;
  Directory& directory_;
  const StartRule& start_rule_;
};

}  // namespace keel::broker
