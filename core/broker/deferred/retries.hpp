#pragma once

#include <keel/services/deferring.hpp>

#include "broker/deferred/timers.hpp"
#include "broker/delay_levels.hpp"
#include "broker/directory.hpp"

namespace keel::broker {

/// A retry is a timer for a copy of the message in the group's retry topic.
class Retries final : public Retrying {
 public:
  Retries(Ledger& ledger, const MessageReader& messages, Directory& directory, Timers& timers,
          Host host);

  Status retry(const RetryRequest& request) override;
  std::span<const TimeMs> delay_levels_ms() const override { return levels_.all_ms(); }

  /// Stages a copy for the group's dead-letter topic. Creating that topic flushes.
  Status dead_letter(Writer& writer, std::string_view group, Message message);

 private:
  Status stage(Writer& writer, const RetryRequest& request, const GroupConfig& group,
               Message message);

  Ledger& ledger_;
  const MessageReader& messages_;
  Directory& directory_;
  Timers& timers_;
  const DelayLevels levels_;
  const Counter dead_letters_;
};

}  // namespace keel::broker
