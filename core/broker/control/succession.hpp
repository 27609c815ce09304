// What the log of a master that is named, and not elected, says about who has replaced whom.
#pragma once

#include <keel/host.hpp>
#include <keel/replication.hpp>
#include <string>
#include <string_view>

#include "broker/log/writer.hpp"

namespace keel::broker {

/// Has a row, under the broker's name, once the master has heard that a slave was promoted in its
/// place. The row holds the name server's refusal.
inline constexpr std::string_view displaced_table = "keel.displaced";

/// For the append that opens an epoch at `position`. A promotion also ends a displacement, which
/// the slave may have copied from the old master.
void record_succession(Writer& writer, const Leadership& leadership, const std::string& name,
                       Position position);

/// As in routing/promotions.hpp. Empty unless a master with slaves has led the log last.
std::string promotions_of(const State& state);

/// Empty unless the broker of this name has been displaced.
std::string displacement_of(const State& state, const std::string& name);

/// Says how many messages lie in this stretch of the log, and how to recover them. Empty if none.
std::string describe_stranded(const State& state, const Storage& storage, LogSpan span,
                              const std::string& name);

/// Refuses to cut the log back to `end` if that would drop messages, unless `drop_stranded` in the
/// broker's settings names this log's end.
Status may_drop(const State& state, const Storage& storage, Position end, const std::string& name,
                Host broker);

}  // namespace keel::broker
