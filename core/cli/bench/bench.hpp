// A load generator for any broker that speaks Remoting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <keel/result.hpp>
#include <string>

#include "cli/bench/target.hpp"

namespace keel::cli {

struct BenchOptions {
  std::string topic = "keel-bench";
  int connections = 4;
  /// No new request starts after this long, or once `count` messages were sent or read.
  double seconds = 10;
  std::uint64_t count = 0;  ///< Zero sets no limit.
  bool json = false;

  // For sending only.
  int in_flight = 64;  ///< Per connection.
  std::size_t body_size = 1024;
};

/// Each runs its load and prints what it measured, or fails if no message got through.
Status bench_send(const BenchOptions& options, const BenchTarget& target);
Status bench_drain(const BenchOptions& options, const BenchTarget& target);

}  // namespace keel::cli
