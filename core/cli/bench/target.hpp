// The broker that is put under load, and its topic.
#pragma once

#include <chrono>
#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel::cli {

inline constexpr int bench_queue_count = 8;
/// How long a broker may stay silent before the run fails.
inline constexpr std::chrono::seconds bench_timeout{30};

struct BenchTarget {
  std::string broker_name;
  std::string address;
};

/// Creates the topic with `bench_queue_count` queues. One that exists is set to that many.
Status create_bench_topic(const BenchTarget& target, std::string_view topic);

}  // namespace keel::cli
