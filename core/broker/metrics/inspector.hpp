#pragma once

#include <keel/services/inspecting.hpp>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

class Inspector {
 public:
  Inspector(const Storage& storage, const BrokerLog& log, const Commits& commits,
            const MessageReader& messages, const Traffic& traffic)
      : storage_(storage), log_(log), commits_(commits), messages_(messages), traffic_(traffic) {}

  Page<TopicConfig> topics(std::size_t first, std::size_t count) const;
  Page<GroupConfig> groups(std::size_t first, std::size_t count) const;
  std::vector<std::string> topics_read_by(std::string_view group) const;
  std::vector<std::string> groups_reading(std::string_view topic) const;
  std::optional<QueueOffset> first_unfinished(std::string_view group, QueueName queue) const;
  std::optional<TimeMs> store_time(QueueName queue, QueueOffset offset) const;
  std::optional<QueueOffset> delivered(std::string_view group, QueueName queue) const;
  std::optional<TimeMs> oldest_time() const;
  Vitals vitals() const;

 private:
  const Storage& storage_;
  const BrokerLog& log_;
  const Commits& commits_;
  const MessageReader& messages_;
  const Traffic& traffic_;
};

}  // namespace keel::broker
