#pragma once

#include <keel/services/resetting.hpp>

#include "broker/metrics/progress_meter.hpp"

namespace keel::broker {

/// Counts what a reset would skip and repeat. It changes nothing.
///
/// Threading: any thread that may wait for the disk.
class ResetPreviewer {
 public:
  ResetPreviewer(const BrokerLog& log, const MessageReader& messages, const Members& members,
                 const ProgressMeter& progress)
      : log_(log), messages_(messages), members_(members), progress_(progress) {}

  /// As Resetting::preview.
  Result<ResetPreview> preview(const std::string& group, const std::string& topic,
                               TimeMs time) const;

 private:
  bool is_broadcasting(const std::string& group, const std::string& topic, GroupQueue reader) const;
  void count(const std::string& group, GroupQueue reader, QueueOffset target,
             QueueMove& move) const;
  void count_lite_topics(const std::string& group, GroupQueue parent,
                         std::vector<QueueMove>& moves) const;

  const BrokerLog& log_;
  const MessageReader& messages_;
  const Members& members_;
  const ProgressMeter& progress_;
};

}  // namespace keel::broker
