#include "cli/bench/bench.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <string_view>

#include "cli/bench/loop.hpp"
#include "cli/bench/target.hpp"
#include "cli/bench/workloads.hpp"
#include "kernel/text.hpp"
#include "remoting/json_writer.hpp"

namespace keel::cli {
namespace {

struct Percentile {
  std::string_view name;
  double percent;
};

constexpr std::array<Percentile, 5> percentiles = {
    {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100}}};

double latency_us(const Measurement& measured, const Percentile& percentile) {
  return std::chrono::duration<double, std::micro>{measured.latency.percentile(percentile.percent)}
      .count();
}

double per_second(const Measurement& measured, std::uint64_t total) {
  return static_cast<double>(total) / measured.elapsed.count();
}

void print_json(const Measurement& measured, const BenchTarget& target) {
  std::string text;
  remoting::JsonWriter json{text};
  json.begin_object().member("address", target.address);
  json.member("messages", measured.messages).member("body_bytes", measured.body_bytes);
  json.member("seconds", measured.elapsed.count());
  json.member("messages_per_second", per_second(measured, measured.messages));
  json.key("latency_us").begin_object();
  for (const Percentile& each : percentiles) json.member(each.name, latency_us(measured, each));
  json.end_object().key("refused").begin_array();
  for (const auto& [code, refusals] : measured.refusals_by_code) {
    json.begin_object().member("code", code).member("count", refusals.count);
    json.member("remark", refusals.first_remark).end_object();
  }
  json.end_array().end_object();
  fmt::print("{}\n", text);
}

void print_text(const Measurement& measured, const BenchTarget& target) {
  constexpr double mebibyte = 1 << 20;
  fmt::print("broker      {} at {}\n", kernel::escape_controls(target.broker_name), target.address);
  fmt::print("messages    {} in {:.2f} s\n", measured.messages, measured.elapsed.count());
  fmt::print("throughput  {:.0f} messages/s, {:.1f} MiB/s of bodies\n",
             per_second(measured, measured.messages),
             per_second(measured, measured.body_bytes) / mebibyte);
  fmt::print("latency   ");
  for (const Percentile& each : percentiles) {
    fmt::print("  {} {:.3f} ms", each.name, latency_us(measured, each) / 1000);
  }
  fmt::print("\n");
  for (const auto& [code, refusals] : measured.refusals_by_code) {
    fmt::print("refused     {} with code {}: {}\n", refusals.count, code,
               kernel::escape_controls(refusals.first_remark));
  }
}

Error nothing_measured(const Measurement& measured, const BenchOptions& options) {
  if (measured.refusals_by_code.empty() && !options.sql.empty()) {
    return {Cause::not_found,
            fmt::format("no message of the topic \"{0}\" matches --sql. To store messages with a "
                        "property n from 100 to 199, run: keel bench send --topic {0} --numbered",
                        options.topic)};
  }
  if (measured.refusals_by_code.empty()) {
    return {Cause::not_found,
            fmt::format("the topic \"{0}\" gave no message. If it is empty, run: keel bench send "
                        "--topic {0}. To pop its messages again, choose a new --group.",
                        options.topic)};
  }
  const auto& [code, refusals] = *measured.refusals_by_code.begin();
  return {Cause::unavailable,
          fmt::format("the broker refused every request, {} of them with code {}: {}",
                      refusals.count, code, refusals.first_remark)};
}

/// Every send in flight may be waiting in an output buffer.
Status check_memory(const BenchOptions& options) {
  constexpr std::size_t limit = std::size_t{1} << 30;
  const std::size_t bytes = options.body_size * options.connections * options.in_flight;
  if (bytes <= limit) return {};
  return Error{Cause::limit_reached,
               fmt::format("{} connections x {} in flight x {} bytes is more than 1 GiB at once; "
                           "lower --connections, --in-flight or --size",
                           options.connections, options.in_flight, options.body_size)};
}

Status prepare_sends(const BenchOptions& options, const BenchTarget& target) {
  if (Status fits = check_memory(options); !fits || options.topic_exists) return fits;
  return create_bench_topic(target, options.topic, options.queues);
}

Status measure_and_print(Workload& workload, const BenchTarget& target,
                         const BenchOptions& options) {
  const auto measured = measure(workload, target, options);
  if (!measured) return measured.error();
  if (measured->messages == 0) return nothing_measured(*measured, options);
  (options.json ? print_json : print_text)(*measured, target);
  return {};
}

}  // namespace

Status bench_send(const BenchOptions& options, const BenchTarget& target) {
  if (Status status = prepare_sends(options, target); !status) return status;
  return measure_and_print(*make_send_workload(options, target), target, options);
}

Status bench_drain(const BenchOptions& options, const BenchTarget& target) {
  return measure_and_print(*make_drain_workload(options), target, options);
}

Status bench_pop(const BenchOptions& options, const BenchTarget& target) {
  return measure_and_print(*make_pop_workload(options, target), target, options);
}

Status bench_latency(const BenchOptions& options, const BenchTarget& target) {
  if (Status status = prepare_sends(options, target); !status) return status;
  return measure_and_print(*make_latency_workload(options, target), target, options);
}

}  // namespace keel::cli
