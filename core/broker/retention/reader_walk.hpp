#pragma once

#include <string>
#include <vector>

#include "broker/log/broker_log.hpp"

namespace keel::broker {

/// Lists each consumer group with each queue that it may have unfinished messages in: those of the
/// topics that it subscribes to or has offsets on, and of its own retry and dead-letter topics. A
/// lite group's lite topics follow the queues of their parent. The
/// cost follows the number of these readers, and not that of groups times topics.
class ReaderWalk {
 public:
  /// With no name, it covers all groups.
  explicit ReaderWalk(std::string only_group = {})
      : is_one_group_(!only_group.empty()), group_(std::move(only_group)) {}

  bool is_finished() const { return is_finished_; }

  /// Takes the read lock once, for a few hundred look-ups. It may give nothing and not be finished.
  /// A group's readers come together, and among them those of a topic.
  std::vector<GroupQueue> step(const BrokerLog& log);

 private:
  bool is_one_group_;
  /// It goes on with this group, or the next that exists, and from this topic.
  std::string group_;
  TopicId topic_ = 0;
  /// Set while it is amid the lite topics of the topic before that.
  std::optional<GroupQueue> lite_reader_;
  bool is_finished_ = false;
};

}  // namespace keel::broker
