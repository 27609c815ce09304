#pragma once

#include <keel/memory.hpp>

#include "broker/metrics/progress_meter.hpp"

namespace keel::broker {

/// Answers operators' questions about lite topics. keel/services/lite_topics.hpp describes each
/// call.
///
/// Threading: any thread that may wait for the disk.
class LiteInspector {
 public:
  LiteInspector(const BrokerLog& log, const MessageReader& messages, const ProgressMeter& progress,
                const MemoryBudget& memory)
      : log_(log), messages_(messages), progress_(progress), memory_(memory) {}

  Result<LiteOverview> overview(const std::string& parent) const;
  Result<LiteTopicStats> stats(const std::string& parent, const std::string& name) const;
  Result<std::vector<ListedLiteTopic>> list(const LiteListQuery& query) const;
  Result<LiteGroupLag> lag(const std::string& group, const std::string& name,
                           std::int32_t count) const;

 private:
  Result<TopicId> find_parent(const std::string& name) const;
  /// By parent.
  std::map<std::string, std::vector<std::string>> lite_groups() const;
  /// Zero if there is no such message.
  TimeMs store_time(QueueKey queue, QueueOffset offset) const;

  const BrokerLog& log_;
  const MessageReader& messages_;
  const ProgressMeter& progress_;
  const MemoryBudget& memory_;
};

}  // namespace keel::broker
