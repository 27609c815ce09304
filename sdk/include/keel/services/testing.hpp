// What tests may do to a broker whose settings say `test_controls = true`.
#pragma once

#include <keel/faults.hpp>
#include <keel/result.hpp>
#include <keel/types.hpp>

namespace keel {

/// Each fails with `forbidden` without that setting.
///
/// Threading: any thread.
class TestControls {
 public:
  /// Brings every pending timer, retry, lease and transaction check so much nearer, and returns
  /// once what has fallen due is done. The time of day, heartbeats, queue locks and long polls are
  /// left alone.
  virtual Status advance_clock(TimeMs time) = 0;

  /// Deletes every message, topic and group, and then sets up what the configuration declares, its
  /// faults too.
  virtual Status reset() = 0;

  /// In place of the faults before. It needs a storage that has any.
  virtual Status inject(const Faults& faults) = 0;

 protected:
  ~TestControls() = default;
};

}  // namespace keel
