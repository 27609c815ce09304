// What tests may do to a broker whose settings say `test_controls = true`.
#pragma once

#include <keel/faults.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>

namespace keel {

/// Each fails with `forbidden` without that setting.
///
/// Threading: any thread.
class TestControls {
 public:
  /// Brings every pending timer, retry, lease and transaction check so much nearer, and answers
  /// once what has fallen due is done. The time of day, heartbeats, queue locks and long polls are
  /// left alone.
  virtual void advance_clock(const Caller& caller, TimeMs time, Done<Status> done) = 0;

  /// Advances to the next timer, retry or end of a lease. It fails with `busy` until none is left
  /// and every running consumer has finished its messages, so repeat it.
  virtual void advance_a_step(const Caller& caller, Done<Status> done) = 0;

  /// Deletes every message, topic and group, and then sets up what the configuration declares, its
  /// faults too.
  virtual void reset(const Caller& caller, Done<Status> done) = 0;

  /// In place of the faults before. It needs a storage that has any.
  virtual void inject(const Caller& caller, const Faults& faults, Done<Status> done) = 0;

 protected:
  ~TestControls() = default;
};

}  // namespace keel
