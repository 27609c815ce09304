#pragma once

#include <memory>

#include "cli/bench/bench.hpp"
#include "cli/bench/loop.hpp"
#include "cli/bench/target.hpp"

namespace keel::cli {

/// Sends single messages to the queues in turn, with the header that Apache's Java producer
/// writes. Each has a tag and its own unique key. Any reply but success is a refusal.
std::unique_ptr<Workload> make_send_workload(const BenchOptions& options,
                                             const BenchTarget& target);

/// Reads every queue from offset 0 to its end, with one pull of 32 in flight per queue.
std::unique_ptr<Workload> make_drain_workload(const BenchOptions& options);

/// Pops every queue to its end, 32 at a time, and acknowledges each message with a request.
std::unique_ptr<Workload> make_pop_workload(const BenchOptions& options, const BenchTarget& target);

/// Sends at a fixed rate, whatever the replies do, and times each message until a pull has it.
std::unique_ptr<Workload> make_latency_workload(const BenchOptions& options,
                                                const BenchTarget& target);

inline std::int64_t now_ms() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

}  // namespace keel::cli
