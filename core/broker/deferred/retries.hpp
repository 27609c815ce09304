#pragma once

#include <keel/services/deferring.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/deferred/delay_levels.hpp"
#include "broker/deferred/timers.hpp"

namespace keel::broker {

/// A retry is a timer for a copy of the message in the group's retry topic.
class Retries {
 public:
  Retries(BrokerLog& log, Commits& commits, const MessageReader& messages, CatalogManager& catalog,
          Timers& timers, Host host);

  void retry(const RetryRequest& request, std::function<void(Status)> done);
  std::span<const TimeMs> delay_levels_ms() const { return levels_.all_ms(); }

  /// Stages a copy for the group's dead-letter topic. Creating that topic flushes.
  Status dead_letter(Writer& writer, std::string_view group, Message message);

 private:
  Result<Commits::Point> store(const RetryRequest& request);
  Status stage(Writer& writer, const RetryRequest& request, const GroupConfig& group,
               Message message);

  BrokerLog& log_;
  Commits& commits_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  Timers& timers_;
  const DelayLevels levels_;
  const Counter dead_letters_;
};

}  // namespace keel::broker
