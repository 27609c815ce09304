#pragma once

#include <keel/services/inspecting.hpp>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

class Inspector {
 public:
  Inspector(const Storage& storage, const BrokerLog& log, const Commits& commits,
            const MessageReader& messages)
      : storage_(storage), log_(log), commits_(commits), messages_(messages) {}

  Page<TopicConfig> topics(std::size_t first, std::size_t count) const;
  Page<GroupConfig> groups(std::size_t first, std::size_t count) const;
  /// The first `count` names that come after `after`.
  std::vector<std::string> topic_names(const std::string& after, std::size_t count) const;
  std::vector<std::string> group_names(const std::string& after, std::size_t count) const;
  std::vector<std::string> topics_read_by(std::string_view group) const;
  std::vector<std::string> groups_reading(std::string_view topic) const;

  std::optional<TimeMs> store_time(QueueName queue, QueueOffset offset) const;
  /// The same moment on the wall clock as it is set now, so that it gives the message's real age.
  std::optional<TimeMs> time_for_age(QueueName queue, QueueOffset offset) const;
  std::optional<TimeMs> age_ms(QueueName queue, QueueOffset offset) const;

  std::optional<TimeMs> oldest_time() const;
  Vitals vitals() const;
  StoreContents contents() const;

 private:
  const Storage& storage_;
  const BrokerLog& log_;
  const Commits& commits_;
  const MessageReader& messages_;
};

}  // namespace keel::broker
