// Records when each consumer group was last active, for retention.
#pragma once

#include "broker/log/broker_log.hpp"

namespace keel::broker {

/// It takes the write lock only if the group's row is out of date.
inline Status record_activity(BrokerLog& log, GroupId group) {
  if (!log.is_open() || !is_activity_stale(*log.read(), group, log.clock().now_ms())) return {};
  return log.write([&](Writer& writer) {
    const State& state = writer.state();
    if (state.groups.index().find(group) != nullptr) {
      writer.put(state.group_activity, group, writer.now());
    }
    return Status{};
  });
}

}  // namespace keel::broker
