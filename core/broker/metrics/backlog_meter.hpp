#pragma once

#include "broker/metrics/inspector.hpp"
#include "broker/metrics/progress_meter.hpp"
#include "common/services/backlogs.hpp"

namespace keel::broker {

/// Counts all that would be lost if this broker group were removed. It reads no message.
///
/// Threading: any thread that may wait, since it passes over every topic.
class BacklogMeter {
 public:
  BacklogMeter(const BrokerLog& log, const MessageReader& messages, const Inspector& inspector,
               const ProgressMeter& progress)
      : log_(log), messages_(messages), inspector_(inspector), progress_(progress) {}

  /// It leaves `permissions` unset.
  Result<Backlog> measure() const;

 private:
  void add_topic(const std::string& name, std::vector<BacklogEntry>& entries) const;
  std::int64_t unfinished(const std::string& group, const std::string& name,
                          const Topic& topic) const;

  const BrokerLog& log_;
  const MessageReader& messages_;
  const Inspector& inspector_;
  const ProgressMeter& progress_;
};

}  // namespace keel::broker
