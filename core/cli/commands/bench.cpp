// `keel bench`

#include "cli/bench/bench.hpp"

#include "admin/topics.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "common/limits.hpp"

namespace keel::cli {
namespace {

Result<double> parse_seconds(const std::string& typed) {
  const auto seconds = remoting::parse_scalar<double>(typed);
  if (seconds && *seconds >= 0.001 && *seconds <= 86'400) return *seconds;
  return misuse("Write a number from 0.001 to 86400.");
}

/// A topic that exists may be in use, so the load adapts to it, and never changes it.
Status adapt_to_topic(BenchOptions& options, admin::Cluster& cluster, const admin::Broker& broker) {
  const auto found = admin::topic_config_on(cluster, broker, options.topic);
  if (!found) return found.error();
  const std::optional<TopicConfig>& topic = *found;
  options.topic_exists = topic.has_value();
  const int queues = topic ? std::min(topic->read_queues, topic->write_queues) : 8;
  if (topic && options.queues > queues) {
    return misuse(fmt::format("the topic \"{}\" has {} queues. Lower --queues, or choose another.",
                              options.topic, queues));
  }
  if (options.queues == 0) options.queues = std::max(queues, 1);
  return {};
}

Command with_load(Command command, const std::shared_ptr<BenchOptions>& options,
                  Status (*load)(const BenchOptions&, const BenchTarget&)) {
  command.options.insert(
      command.options.begin(),
      {{"--topic", "TOPIC", "The topic to use. Default: keel-bench", topic_name(options->topic)},
       {"--queues", "N",
        "How many queues to use. Default: all of the topic's queues, or 8\n"
        "for a new topic",
        number(options->queues, 1, max_queues_per_topic)},
       {"--connections", "N", "How many connections to open. Default: 4",
        number(options->connections, 1, 1'000)},
       {"--seconds", "N", "Stop after this many seconds. Default: 10",
        parsed(options->seconds, parse_seconds)},
       {"--count", "N", "Stop after this many messages. Default: 0, which sets no limit",
        number(options->count, 0, 1'000'000'000'000)}});
  return on_cluster(std::move(command), [=](const Remote& remote) -> Status {
    if (remote.cluster.connection().tls_authorities) {
      return Error{Cause::unsupported, "the load is sent in plain text. Leave out --tls."};
    }
    const auto brokers = remote.cluster.brokers(admin::Replica::master);
    if (!brokers) return brokers.error();
    if (Status fits = adapt_to_topic(*options, remote.cluster, brokers->front()); !fits)
      return fits;
    options->json = remote.wants_json;
    return load(*options, {brokers->front().name, brokers->front().address});
  });
}

Option in_flight_option(BenchOptions& options) {
  return {"--in-flight", "N", "The most unanswered requests on each connection. Default: 64",
          number(options.in_flight, 1, 4'096)};
}

Option size_option(BenchOptions& options, int least) {
  return {"--size", "N", "The size of each message's body, in bytes. Default: 1024",
          number(options.body_size, least, 4 << 20)};
}

Command bench_sending() {
  const auto options = std::make_shared<BenchOptions>();
  return with_load(
      {.name = "send",
       .summary = "Send to a topic's queues in turn, and create the topic if it is missing",
       .examples = {"keel bench send --count 1000000",
                    "keel bench send --connections 32 --in-flight 1 --size 128 --json"},
       .options = {in_flight_option(*options),
                   size_option(*options, 1),
                   {"--delay", "DURATION", "Delay the delivery of each message by this long",
                    parsed(options->delay, parse_duration)},
                   {"--numbered", "",
                    "Add a property n, which counts from 100 to 199 in each queue and\n"
                    "then starts again",
                    flag(options->is_numbered)},
                   {"--lite-topics", "N",
                    "Send to this many lite topics in turn. The topic must have the\n"
                    "message type lite",
                    number(options->lite_topics, 1, 100'000'000)}}},
      options, bench_send);
}

Command bench_draining() {
  const auto options = std::make_shared<BenchOptions>();
  return with_load(
      {.name = "drain",
       .summary = "Read the messages that `keel bench send` has stored",
       .notes = "Pulls 32 messages at a time from all queues, and commits no offset.",
       .examples = {"keel bench drain", "keel bench drain -n 127.0.0.1:9876 --count 100000"},
       .options = {{"--sql", "EXPRESSION",
                    "Read only the messages that match this SQL92 expression",
                    text(options->sql)}}},
      options, bench_drain);
}

Command bench_popping() {
  const auto options = std::make_shared<BenchOptions>();
  return with_load(
      {.name = "pop",
       .summary = "Pop and acknowledge the messages that `keel bench send` has stored",
       .notes = "Pops 32 messages at a time, and acknowledges each in a separate request.",
       .examples = {"keel bench pop --group first-run"},
       .options = {{"--group", "GROUP",
                    "The consumer group to pop as. A consumer group gets each message\n"
                    "only once. Default: keel-bench-consumer",
                    group_name(options->group)},
                   in_flight_option(*options)}},
      options, bench_pop);
}

Command bench_timing() {
  const auto options = std::make_shared<BenchOptions>();
  return with_load(
      {.name = "latency",
       .summary = "Send at a fixed rate, and time each message until a consumer has it",
       .examples = {"keel bench latency --rate 5000"},
       .options = {{"--rate", "N", "How many messages to send each second. Default: 5000",
                    number(options->rate, 1, 100'000)},
                   size_option(*options, 8)}},
      options, bench_latency);
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Put a Keel or RocketMQ broker under load",
          .subcommands = {bench_sending(), bench_draining(), bench_popping(), bench_timing()}};
}

}  // namespace keel::cli
