#include "cli/commands/serve_signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <string_view>
#include <thread>
#include <tuple>

namespace keel::cli {
namespace {

constinit std::atomic<bool> is_stop_requested = false;
constinit std::atomic<bool> is_drained = false;
constinit std::atomic<std::chrono::milliseconds> drain_time{};

/// Runs on a thread of its own, because the main thread may be stuck in a start or a reload.
void stop_on_signal(const HeldSignals& signals, pthread_t main_thread) {
  pthread_setname_np(pthread_self(), "keel-signals");
  const int received = signals.wait();
  is_stop_requested = true;
  pthread_kill(main_thread, SIGHUP);
  if (received == SIGTERM) signals.wait_for(drain_time.load());
  is_drained = true;
  pthread_kill(main_thread, SIGHUP);

  std::this_thread::sleep_for(std::chrono::seconds{8});
  alarm(1);  // Ends the process if standard error is a pipe that nobody reads.
  constexpr std::string_view line =
      "keel: the node has not stopped within 8 s, so it exits without waiting. The next start "
      "recovers the store, as after a crash.\n";
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
  alarm(0);
  _exit(1);
}

}  // namespace

ServeSignals::ServeSignals() {
  std::thread{stop_on_signal, HeldSignals{SIGTERM, SIGINT}, pthread_self()}.detach();
}

void ServeSignals::stop_at_end_of_input() {
  std::thread{[] {
    std::array<char, 256> ignored{};
    while (read(STDIN_FILENO, ignored.data(), ignored.size()) > 0) {
    }
    kill(getpid(), SIGINT);
  }}.detach();
}

void ServeSignals::set_drain_time(std::chrono::milliseconds time) { drain_time = time; }

void ServeSignals::wait_for_drain_time() const {
  while (!is_drained) reload_.wait();
}

bool ServeSignals::wait_for_reload() const {
  if (!is_stop_requested) reload_.wait();
  return !is_stop_requested;
}

}  // namespace keel::cli
