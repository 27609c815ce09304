#pragma once

#include <keel/services/inspecting.hpp>

#include "broker/log/ledger.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

class Inspector final : public Inspecting {
 public:
  Inspector(const Storage& storage, const Ledger& ledger, const MessageReader& messages)
      : storage_(storage), ledger_(ledger), messages_(messages) {}

  Page<TopicConfig> topics(std::size_t first, std::size_t count) const override;
  Page<GroupConfig> groups(std::size_t first, std::size_t count) const override;
  std::vector<std::string> topics_read_by(std::string_view group) const override;
  std::vector<std::string> groups_reading(std::string_view topic) const override;
  std::optional<QueueOffset> first_unfinished(std::string_view group,
                                              QueueName queue) const override;
  std::optional<TimeMs> store_time(QueueName queue, QueueOffset offset) const override;
  LogExtent log_extent() const override;

 private:
  const Storage& storage_;
  const Ledger& ledger_;
  const MessageReader& messages_;
};

}  // namespace keel::broker
