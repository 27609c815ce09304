#pragma once

#include <functional>
#include <utility>

#include "broker/log/broker_log.hpp"
#include "broker/log/commits.hpp"

namespace keel::broker {

/// Holds back the answer to a change until it is as safe as an acknowledged send.
///
/// It waits for all of the log so far, whether or not the change appended anything. So a request
/// that only repeats an unconfirmed change waits for that change.
///
/// Threading: any thread, with no lock held. No call blocks. `done` runs once, on any thread,
/// perhaps inside the call or under the write lock.
class Confirmations {
 public:
  Confirmations(BrokerLog& log, Commits& commits) : log_(log), commits_(commits) {}

  bool leads() const { return commits_.leads(); }

  /// Calls `change`, unless too few replicas are in sync. Answers with the Status or Result that it
  /// returns, once that is confirmed.
  template <typename Outcome>
  void run(const auto& change, std::function<void(Outcome)> done) {
    const Epoch epoch = commits_.epoch();
    if (const Status admitted = commits_.admission(); !admitted) return done(admitted.error());
    Outcome outcome = change();
    // `too_late` says that an earlier change has settled the matter, which is a promise too.
    if (!outcome && outcome.error().cause != Cause::too_late) return done(std::move(outcome));
    await(epoch, [outcome = std::move(outcome), done = std::move(done)](const Status& confirmed) {
      done(confirmed ? outcome : Outcome{confirmed.error()});
    });
  }

  /// Waits for all that has been appended. `epoch` is the one in which the change began.
  void await(Epoch epoch, Commits::Done done);

 private:
  BrokerLog& log_;
  Commits& commits_;
};

}  // namespace keel::broker
