#pragma once

#include <keel/function_ref.hpp>
#include <keel/storage.hpp>

namespace keel::node {

/// The wall times to which a backup can be restored. Both ends are included.
struct RestoreRange {
  TimeMs earliest = 0;
  TimeMs latest = 0;
};

/// Returns the wall time after which nothing is to be restored. It may be past the range.
using RestoreTimeChooser = FunctionRef<Result<TimeMs>(const RestoreRange&)>;

/// The last moment that a restore keeps, on both clocks.
struct RestoreEnd {
  TimeMs log_time = 0;
  TimeMs wall_time = 0;
};

/// Checks that `restored` holds a broker's whole state, and finds the chosen time in its log.
/// No log time before `not_before` can be chosen.
Result<RestoreEnd> choose_restore_end(Storage& restored, TimeMs not_before,
                                      RestoreTimeChooser choose);

}  // namespace keel::node
