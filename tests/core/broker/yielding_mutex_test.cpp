#include "broker/log/yielding_mutex.hpp"

#include <gtest/gtest.h>

namespace keel::test {
namespace {

TEST(YieldingMutex, WhoGivesWayComesAfterAThreadThatWasWaiting) {
  broker::YieldingMutex lock;
  for (int round = 0; round < 50; ++round) {
    bool has_had_its_turn = false;
    lock.lock();
    const std::jthread waiter{[&] {
      const std::scoped_lock held{lock};
      has_had_its_turn = true;
    }};
    while (lock.waiting() == 0) std::this_thread::yield();
    lock.unlock();

    lock.yield_to_waiters();
    const std::scoped_lock held{lock};
    EXPECT_TRUE(has_had_its_turn);
  }
}

}  // namespace
}  // namespace keel::test
