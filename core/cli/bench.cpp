// `keel bench`

#include "cli/bench/bench.hpp"

#include "cli/commands.hpp"
#include "cli/remote.hpp"

namespace keel::cli {
namespace {

Result<double> parse_seconds(const std::string& typed) {
  const auto seconds = remoting::parse_scalar<double>(typed);
  if (seconds && *seconds >= 0.001 && *seconds <= 86'400) return *seconds;
  return misuse("Write a number from 0.001 to 86400.");
}

Command with_load(Command command, const std::shared_ptr<BenchOptions>& options,
                  Status (*load)(const BenchOptions&, const BenchTarget&)) {
  command.options.insert(
      command.options.begin(),
      {{"--topic", "TOPIC", "Default: keel-bench", topic_name(options->topic)},
       {"--connections", "N", "Default: 4", number(options->connections, 1, 1'000)},
       {"--seconds", "N", "Stop after so long. Default: 10",
        parsed(options->seconds, parse_seconds)},
       {"--count", "N", "Stop after so many messages; 0 sets no limit",
        number(options->count, 0, 1'000'000'000'000)}});
  return on_cluster(std::move(command), [=](const Remote& remote) -> Status {
    const auto brokers = remote.cluster.brokers(admin::Replica::master);
    if (!brokers) return brokers.error();
    options->json = remote.wants_json;
    return load(*options, {brokers->front().name, brokers->front().address});
  });
}

Command bench_sending() {
  const auto options = std::make_shared<BenchOptions>();
  return with_load(
      {.name = "send",
       .summary = "Give a topic 8 queues, and send to them",
       .examples = {"keel bench send --count 1000000",
                    "keel bench send --connections 32 --in-flight 1 --size 128 --json"},
       .options = {{"--in-flight", "N", "Unanswered sends per connection. Default: 64",
                    number(options->in_flight, 1, 4'096)},
                   {"--size", "N", "Bytes in a body. Default: 1024",
                    number(options->body_size, 1, 4 << 20)}}},
      options, bench_send);
}

Command bench_draining() {
  return with_load(
      {.name = "drain",
       .summary = "Read what `keel bench send` has stored",
       .notes = "Pulls 32 messages at a time from all 8 queues, and commits no offset.",
       .examples = {"keel bench drain", "keel bench drain -n 127.0.0.1:9876 --count 100000"}},
      std::make_shared<BenchOptions>(), bench_drain);
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Put a Keel or RocketMQ broker under load",
          .subcommands = {bench_sending(), bench_draining()}};
}

}  // namespace keel::cli
