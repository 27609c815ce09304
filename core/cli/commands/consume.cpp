// `keel consume`

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <keel/client/pull_consumer.hpp>
#include <keel/client/push_consumer.hpp>
#include <keel/names.hpp>
#include <limits>

#include "admin/scan.hpp"
#include "admin/topics.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/signals.hpp"
#include "cli/framework/terminal.hpp"
#include "client/queue_reader.hpp"

namespace keel::cli {
namespace {

using client::Received;
using Ends = std::map<client::Queue, admin::OffsetRange>;

struct ConsumeOptions {
  admin::ScanRange range;
  std::int64_t count = std::numeric_limits<std::int64_t>::max();
  bool until_end = false;
  bool fails = false;
  int filters_given = 0;
};

/// Threading: one thread prints, and any may ask whether it is done.
class MessagePrinter {
 public:
  MessagePrinter(bool as_json, std::int64_t count) : as_json_(as_json), left_(count) {}

  bool is_done() const { return left_ == 0; }

  /// Prints messages up to the requested count. After a failure it prints no more.
  Status print(std::span<const Received> messages) {
    const std::int64_t count = std::min<std::int64_t>(std::ssize(messages), left_);
    for (const Received& message : messages.first(count)) {
      if (as_json_ || is_terminal_) {
        print_line(as_json_ ? admin::to_text(admin::message_json(message)) : message.body);
      } else {
        std::fwrite(message.body.data(), 1, message.body.size(), stdout);
        std::fputc('\n', stdout);
      }
    }
    Status flushed = flush_output();
    left_ = flushed ? left_ - count : 0;
    return flushed;
  }

  Status give_up(Error why) {
    left_ = 0;
    return why;
  }

 private:
  const bool as_json_;
  const bool is_terminal_ = isatty(STDOUT_FILENO) != 0;
  std::atomic<std::int64_t> left_;
};

Status read_backlog(admin::Cluster& cluster, const admin::ScanRange& range,
                    MessagePrinter& printer) {
  return admin::scan(cluster, range, [&](std::vector<Received>& messages) -> Result<bool> {
    const Status printed = printer.print(messages);
    return printed ? Result<bool>{!printer.is_done()} : printed.error();
  });
}

/// Starts on those of the topic's queues that it does not read yet.
Status add_queues(admin::Cluster& cluster, client::PullConsumer& consumer,
                  const admin::ScanRange& range) {
  const Result<Ends> stretches = admin::measure(cluster, range);
  if (!stretches) return stretches.error();
  for (const auto& [queue, stretch] : *stretches) {
    if (!consumer.position(queue)) consumer.seek(queue, stretch.from);
  }
  return {};
}

Status follow_topic(admin::Cluster& cluster, const admin::ScanRange& range,
                    MessagePrinter& printer) {
  constexpr std::chrono::seconds route_period{10};
  auto consumer = client::PullConsumer::create(
      {.connection = cluster.connection(), .filter = range.filter, .pull_batch = 1'024});
  if (!consumer) return consumer.error();
  const client::Time began = client::wall_clock();
  Status going = add_queues(cluster, *consumer, range);
  for (auto looked = client::Clock::now(); going && !printer.is_done();) {
    const Result<std::vector<Received>> messages = consumer->poll(route_period);
    going = messages ? printer.print(*messages) : messages.error();
    if (going && client::Clock::now() - looked >= route_period) {
      looked = client::Clock::now();
      const bool from_last = range.from.kind == client::Start::Kind::last;
      going = add_queues(
          cluster, *consumer,
          {.topic = range.topic, .from = from_last ? client::Start::at(began) : range.from});
    }
    if (!going && going.error().cause == Cause::unavailable) {
      cluster.session().report(std::exchange(going, {}).error());  // The broker may come back.
    }
  }
  return going;
}

/// Redriven and retried messages wait in the group's retry topic.
Result<Ends> ends_for_group(admin::Cluster& cluster, const admin::ScanRange& range) {
  Result<Ends> ends = admin::measure(cluster, {.topic = range.topic, .from = range.from});
  if (!ends) return ends;
  if (auto retries = admin::measure(cluster, {.topic = retry_topic(range.group)}))
    ends->merge(*retries);
  std::erase_if(*ends, [](const auto& entry) { return entry.second.end == 0; });
  return ends;
}

/// Whether the consumer group has reached `ends`, through this member or another.
bool has_reached(Ends& ends, const client::PushConsumer& consumer, client::QueueReader& reading) {
  std::map<client::Queue, QueueOffset> own;
  for (const client::QueueProgress& held : consumer.progress())
    own[held.queue] = held.first_unfinished;
  std::erase_if(ends, [&](const auto& entry) {
    const auto& [queue, stretch] = entry;
    if (own.contains(queue)) return own[queue] >= stretch.end;
    const auto committed = reading.committed(queue);
    return committed && committed->value_or(stretch.from) >= stretch.end;
  });
  return ends.empty();
}

Error foreign_retry(const Received& message, const std::string& group) {
  return {Cause::invalid_argument, fmt::format("group \"{}\" has a retry waiting from topic "
                                               "\"{}\". Let its own consumers take that first.",
                                               group, message.topic)};
}

Status check_order_may_change(admin::Cluster& cluster, const std::string& topic) {
  const auto brokers = cluster.brokers_of(topic, client::Replica::master);
  if (!brokers) return brokers.error();
  for (const admin::Broker& broker : *brokers) {
    const auto config = admin::topic_config_on(cluster, broker, topic);
    if (!config) return config.error();
    if (!*config || !has_type(**config, "FIFO")) continue;
    return Error{Cause::invalid_argument,
                 fmt::format("topic \"{}\" is FIFO, and later messages would overtake a failed "
                             "one. Leave out --fail.",
                             topic)};
  }
  return {};
}

/// What a member of a consumer group does with each message that it is given.
struct MemberListener {
  const ConsumeOptions& options;
  MessagePrinter& printer;
  client::Session& session;
  client::QueueReader& reading;
  Status printed = {};

  client::Outcome operator()(std::span<const Received> messages) {
    if (printer.is_done()) return client::Outcome::retry;
    if (messages.front().topic != options.range.topic) {
      printed = printer.give_up(foreign_retry(messages.front(), options.range.group));
      return client::Outcome::retry;
    }
    if (options.fails) return fail_and_print(messages);
    // A message counts as consumed only once it is written out.
    printed = printer.print(messages);
    return printed ? client::Outcome::done : client::Outcome::retry;
  }

  /// An orderly consumer would retry a failed message itself, and the broker would never know.
  client::Outcome fail_and_print(std::span<const Received> messages) {
    const Status sent =
        reading.send_back(messages.front(), remoting::requests::SendBack::broker_chooses_delay);
    if (sent) {
      printed = printer.print(messages);
    } else if (sent.error().cause == Cause::forbidden) {
      printed = printer.give_up(sent.error());
    } else {
      session.report(sent.error());  // The broker may come back.
    }
    return sent ? client::Outcome::done : client::Outcome::retry;
  }
};

Status read_as_member(admin::Cluster& cluster, const ConsumeOptions& options,
                      MessagePrinter& printer, const HeldSignals& stop_signals) {
  const admin::ScanRange& range = options.range;
  Result<Ends> ends = ends_for_group(cluster, range);
  if (!ends) return ends.error();

  client::QueueReader reading{cluster.session(), cluster.routes(), range.group};
  MemberListener listener{options, printer, cluster.session(), reading};
  // A consumer keeps retrying after a refusal, but a script that reads the backlog must fail
  // instead.
  std::atomic<bool> is_refused = false;
  client::Connection connection = cluster.connection();
  connection.on_error = [&, report = connection.on_error](const Error& error) {
    report(error);
    if (options.until_end && error.cause == Cause::forbidden) is_refused = true;
  };
  auto consumer =
      client::PushConsumer::start({.connection = connection,
                                   .group = range.group,
                                   .subscriptions = {{range.topic, range.filter}},
                                   .start = range.from,
                                   .orderly = true,
                                   .flow = {.min_threads = 1, .max_threads = 1, .pull_batch = 256}},
                                  std::ref(listener));
  if (!consumer) return consumer.error();

  constexpr client::Duration longest_pause{100};
  for (client::Duration pause{1}; !stop_signals.wait_for(pause);
       pause = std::min(2 * pause, longest_pause)) {
    if (printer.is_done() || is_refused) break;
    if (options.until_end && has_reached(*ends, *consumer, reading)) break;
  }
  // The listener may be stuck writing, so from here a signal ends the process.
  HeldSignals::release({SIGINT, SIGTERM, SIGHUP});
  const Status stopped = consumer->stop();
  if (is_refused) return Error{Cause::forbidden, "stopped before the end, for the reason above."};
  return listener.printed ? stopped : listener.printed;
}

Setter filter_by(client::Filter (*make)(std::string), ConsumeOptions& options) {
  return [make, &options](const std::string& typed) {
    options.range.filter = make(typed);
    return ++options.filters_given == 1 ? Status{} : misuse("Give either --tag or --sql.");
  };
}

}  // namespace

Command consume_command() {
  const auto options = std::make_shared<ConsumeOptions>();
  const auto stop_signals = std::make_shared<std::optional<HeldSignals>>();
  admin::ScanRange& range = options->range;
  Command command = on_cluster(
      {.name = "consume",
       .summary = "Print a topic's messages, one body on each line",
       .notes = "The command waits for more messages until you press Ctrl-C, or until --count\n"
                "or --until-end stops it. Without --group, it changes no offset.\n"
                "On a terminal, control characters are shown as escape codes.\n"
                "With --json, each line holds a whole message.",
       .examples = {"keel consume greetings",
                    "keel consume orders --from 10m --tag 'paid || shipped' --json",
                    "keel consume orders --group billing --count 100",
                    "keel consume orders --until-end > orders.txt"},
       .options = {{"topic", "TOPIC", "The topic to read", topic_name(range.topic), Times::once},
                   {"--from", "first|last|TIME",
                    "Where to start reading. TIME is an age such as 10m, or a date and\n"
                    "time. A consumer group's own offset or start setting takes\n"
                    "priority. Default: first",
                    parsed(range.from, parse_start)},
                   {"--count", "N", "Stop after this many messages",
                    number(options->count, 1, options->count)},
                   {"--until-end", "", "Stop after the messages that the topic holds now",
                    flag(options->until_end)},
                   {"--group", "GROUP",
                    "Join this consumer group, and commit the messages that are printed",
                    group_name(range.group)},
                   {"--fail", "",
                    "With --group: report each printed message as failed, so that the\n"
                    "broker retries it, or makes it a dead letter",
                    flag(options->fails)},
                   {"--tag", "TAGS",
                    "Print only messages with these tags, such as 'paid || shipped'",
                    filter_by(client::Filter::tags, *options)},
                   {"--sql", "EXPRESSION",
                    "Print only messages that match this SQL92 expression, such as\n"
                    "'total > 100'",
                    filter_by(client::Filter::sql, *options)}},
       .check =
           [options] {
             return options->fails && options->range.group.empty()
                        ? misuse("only a consumer group can fail a message. Add --group.")
                        : Status{};
           }},
      [=](const Remote& remote) {
        MessagePrinter printer{remote.wants_json, options->count};
        if (options->fails) {
          if (Status allowed = check_order_may_change(remote.cluster, options->range.topic);
              !allowed)
            return allowed;
        }
        if (*stop_signals) return read_as_member(remote.cluster, *options, printer, **stop_signals);
        return (options->until_end ? read_backlog : follow_topic)(remote.cluster, options->range,
                                                                  printer);
      });
  // A member commits before it goes. The signals are held before the cluster's thread starts.
  command.run = [=, connect_and_run = std::move(command.run)] {
    if (!options->range.group.empty())
      *stop_signals = HeldSignals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    return connect_and_run();
  };
  return command;
}

}  // namespace keel::cli
