#pragma once

#include <keel/services/inspecting.hpp>

#include "broker/retention/retention.hpp"

namespace keel::broker {

/// Tells operators what retention has taken from consumer groups, and what it keeps for them.
///
/// Threading: any thread that may wait for the disk.
class RetentionReporter {
 public:
  RetentionReporter(Storage& storage, const BrokerLog& log, const Retention& retention)
      : storage_(storage), log_(log), retention_(retention) {}

  /// As Inspecting::retention.
  std::vector<RetentionReport> report(const std::string& group) const;

 private:
  void add_losses(GroupQueue reader, RetentionReport& report) const;
  void add_held(GroupQueue reader, Position goal, TimeMs retention_ms,
                RetentionReport& report) const;

  Storage& storage_;
  const BrokerLog& log_;
  const Retention& retention_;
};

}  // namespace keel::broker
