#pragma once

#include <keel/services/inspecting.hpp>
#include <optional>
#include <string_view>

#include "broker/consume/start_rule.hpp"
#include "broker/groups/members.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

/// Counts what a consumer group has yet to finish of a queue. It reads no message.
///
/// Threading: any thread that may wait, since it passes over all of the queue's leases.
class ProgressMeter {
 public:
  struct Progress : QueueProgress {
    /// The first message that waits for a consumer, or else the queue's end.
    QueueOffset first_ready = 0;
  };

  ProgressMeter(const BrokerLog& log, const MessageReader& messages, const StartRule& start_rule,
                const Members& members, const Traffic& traffic, Host host)
      : log_(log),
        messages_(messages),
        start_rule_(start_rule),
        members_(members),
        traffic_(traffic),
        host_(host) {}

  /// It leaves `last_finished`, `lag_age_ms` and `last_reader` unset.
  Progress measure(std::string_view group, QueueName queue) const;
  Progress measure(std::string_view group, GroupQueue reader) const;

  /// One entry for each read queue of the topic. For a lite group, each lite topic counts in the
  /// queue that holds its first unfinished message.
  std::vector<Progress> measure_topic(std::string_view group, const std::string& topic) const;

  /// Visits the lite topics of a parent in which the group has unfinished messages.
  void for_each_lite_lag(std::string_view group, TopicId parent,
                         FunctionRef<void(QueueKey, const Progress&)> visit) const;

  /// How many of the messages before `limit` the group has yet to finish.
  std::int64_t unfinished_below(std::string_view group, GroupQueue reader, QueueOffset limit) const;

  /// As QueueProgress::last_reader.
  std::string last_reader(std::string_view group, QueueName queue) const;

  /// Whether it has running members, and they have messages to finish.
  bool is_at_work(std::string_view group) const;

  /// The group's offset, or else where it would start.
  QueueOffset position(std::string_view group, GroupQueue reader) const;

  /// As TopicProgress::stranded.
  std::int64_t stranded(std::string_view group, const std::string& topic) const;

  /// As TopicProgress::waiting_retries.
  std::int64_t waiting_retries(const std::string& topic) const;

  /// Where the pulls of its running consumers have got to; zero if there are none.
  QueueOffset pulled_to(std::string_view group, GroupQueue reader) const;

 private:
  void count_leases(GroupQueue reader, QueueOffset start, Progress& progress) const;

  const BrokerLog& log_;
  const MessageReader& messages_;
  const StartRule& start_rule_;
  const Members& members_;
  const Traffic& traffic_;
  Host host_;
};

}  // namespace keel::broker
