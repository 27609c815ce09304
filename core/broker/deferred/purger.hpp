#pragma once

#include "broker/deferred/orphan_sweeper.hpp"
#include "broker/log/long_polls.hpp"
#include "common/services/backlogs.hpp"

namespace keel::broker {

/// Empties a topic in one append, which moves each queue's recorded start to its end and marks all
/// that is parked for it. The storage keeps the records until retention deletes them.
///
/// Threading: any thread.
class Purger {
 public:
  Purger(const Storage& storage, BrokerLog& log, LongPolls& long_polls, OrphanSweeper& orphans)
      : storage_(storage), log_(log), long_polls_(long_polls), orphans_(orphans) {}

  Result<PurgeCounts> purge(const std::string& name);

 private:
  const Storage& storage_;
  BrokerLog& log_;
  LongPolls& long_polls_;
  OrphanSweeper& orphans_;
};

}  // namespace keel::broker
