// The broker that is put under load, and its topic.
#pragma once

#include <chrono>
#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel::cli {

/// How long a broker may stay silent before the run fails.
inline constexpr std::chrono::seconds bench_timeout{30};

struct BenchTarget {
  std::string broker_name;
  std::string address;
};

Status create_bench_topic(const BenchTarget& target, std::string_view topic, int queues);

}  // namespace keel::cli
