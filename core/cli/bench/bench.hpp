// A load generator for any broker that speaks Remoting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <keel/result.hpp>
#include <string>

#include <chrono>
#include <optional>
#include "cli/bench/target.hpp"

namespace keel::cli {

struct BenchOptions {
  std::string topic = "keel-bench";
  std::string group = "keel-bench-consumer";
  bool topic_exists = false;
  int queues = 0;  ///< Zero until the topic has been looked up, unless the user has chosen.
  int connections = 4;
  /// No new request starts after this long, or once `count` messages were sent or read.
  double seconds = 10;
  std::uint64_t count = 0;  ///< Zero sets no limit.
  bool json = false;

  int in_flight = 64;  ///< Per connection.
  std::size_t body_size = 1024;
  std::optional<std::chrono::milliseconds> delay;
  /// Gives the messages the property n, from 100 to 199 in turn.
  bool is_numbered = false;
  int lite_topics = 0;
  std::string sql;   ///< Empty selects all.
  int rate = 5'000;  ///< Sends a second, where they are paced.
};

/// Each runs its load and prints what it measured, or fails if no message got through.
Status bench_send(const BenchOptions& options, const BenchTarget& target);
Status bench_drain(const BenchOptions& options, const BenchTarget& target);
Status bench_pop(const BenchOptions& options, const BenchTarget& target);
Status bench_latency(const BenchOptions& options, const BenchTarget& target);

}  // namespace keel::cli
