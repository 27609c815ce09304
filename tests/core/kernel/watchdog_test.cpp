#include "kernel/watchdog.hpp"

#include <gmock/gmock.h>

namespace keel::kernel {
namespace {

using std::chrono::seconds;

class Watching : public testing::Test {
 protected:
  std::string verdict() const {
    const Status status = watchdog.check();
    return status ? "ok" : status.error().message;
  }

  Watchdog::Clock::time_point now;
  Watchdog watchdog{[this] { return now; }};
};

TEST_F(Watching, NamesOnlyTheThreadThatHasBeenSilentForTenSeconds) {
  const auto busy = watchdog.watch_thread("the busy thread");
  const auto stuck = watchdog.watch_thread("the other thread");
  now += seconds{9};
  busy();
  EXPECT_EQ(verdict(), "ok");
  now += seconds{1};
  EXPECT_THAT(verdict(), testing::StartsWith("the other thread has been stuck for 10 s."));
  stuck();
  EXPECT_EQ(verdict(), "ok");
}

TEST_F(Watching, ForgetsWhatHasEnded) {
  auto heartbeat = watchdog.watch_thread("a thread");
  auto lock = watchdog.watch("a lock", [] { return seconds{12}; });
  now += seconds{11};
  EXPECT_THAT(verdict(), testing::StartsWith("a thread has been stuck for 11 s; a lock has been "
                                             "stuck for 12 s."));
  heartbeat = nullptr;
  lock.reset();
  EXPECT_EQ(verdict(), "ok");
}

}  // namespace
}  // namespace keel::kernel
