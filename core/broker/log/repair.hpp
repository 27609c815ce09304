// Makes the state agree with a log that has lost records. A repair reads as a lost tail, so this
// runs after either.
#pragma once

#include <keel/host.hpp>
#include <keel/storage.hpp>

#include "broker/log/writer.hpp"

namespace keel::broker {

/// A power cut leaves a prefix of the log, in which all agrees. A repair can take a record from
/// anywhere: a message that a row refers to, or one of two changes that belong together.
void repair_state(Writer& writer, const Storage& storage, Host host);

/// Visits the sound delayed, half and retried messages that no longer wait, and whose change may be
/// one that a repair has dropped.
Status find_stranded(const Storage& storage, const State& state,
                     FunctionRef<void(const Record&)> visit);

}  // namespace keel::broker
