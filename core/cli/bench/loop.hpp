// The loop that every workload runs in: a new request starts when a reply arrives, or when it is
// due.
#pragma once

#include <chrono>
#include <cstdint>
#include <keel/result.hpp>
#include <map>
#include <string>

#include <optional>
#include <span>
#include "cli/bench/bench.hpp"
#include "cli/bench/histogram.hpp"
#include "cli/bench/target.hpp"
#include "remoting/description.hpp"

namespace keel::cli {

/// Requests are numbered from here, so that every opaque has seven digits.
inline constexpr std::int32_t first_bench_opaque = 1'000'000;

/// Appends a request with the opaque of its lane.
void append_request(std::string& out, int lane, const auto& request) {
  remoting::write_frame({out, request_header(request.code, first_bench_opaque + lane)}, request);
}

/// A number of lanes, each with one request in flight. Lane `n` runs on connection
/// `n % connections`, and its requests carry the opaque `first_bench_opaque + n`.
class Workload {
 public:
  using Clock = std::chrono::steady_clock;

  struct Outcome {
    std::uint64_t messages = 0;
    std::uint64_t body_bytes = 0;
    bool refused = false;
    /// If set, latencies count from these, instead of from the request.
    std::optional<std::span<const Clock::time_point>> origins = {};
  };

  virtual ~Workload() = default;

  virtual int lanes() const = 0;
  /// For a paced workload. Its run starts when its first send is due, and ends without waiting for
  /// the last replies.
  virtual std::optional<Clock::time_point> next_due() const { return std::nullopt; }

  /// Appends the lane's next request. False if it has none now, and then no other idle lane has.
  virtual bool write_request(int lane, std::string& out) = 0;
  /// An error ends the run.
  virtual Result<Outcome> read_reply(int lane, const remoting::Command& reply) = 0;
};

struct Measurement {
  struct Refusals {
    std::uint64_t count = 0;
    std::string first_remark;
  };

  std::uint64_t messages = 0;
  std::uint64_t body_bytes = 0;
  /// From the first request to the last reply.
  std::chrono::duration<double> elapsed{};
  /// Of the requests that were not refused.
  LatencyHistogram latency;
  std::map<std::int32_t, Refusals> refusals_by_code;
};

/// Runs on the calling thread until every lane has ended or `options.seconds` have passed.
Result<Measurement> measure(Workload& workload, const BenchTarget& target,
                            const BenchOptions& options);

}  // namespace keel::cli
