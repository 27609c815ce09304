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

}  // namespace keel::cli
