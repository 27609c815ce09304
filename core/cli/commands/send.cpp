// `keel send`

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <keel/client/producer.hpp>
#include <thread>

#include "admin/copy.hpp"
#include "admin/messages.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/input_lines.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/terminal.hpp"
#include "client/records.hpp"
#include "common/limits.hpp"

namespace keel::cli {
namespace {

struct SendOptions {
  /// All but the body.
  client::Message model;
  bool is_raw = false;
  bool is_json = false;
};

/// One request at a time, so that the lines keep their order and a failure has one place.
class LineSender {
 public:
  LineSender(const Remote& remote, client::Producer& producer, const client::Message& model)
      : remote_(remote), producer_(producer), model_(model) {}

  std::int64_t sent() const { return sent_; }

  std::int64_t next_line() const { return sent_ + blank_lines_ + 1; }

  Status send_bodies(std::vector<std::string> lines) {
    std::vector<client::Message> messages(lines.size(), model_);
    for (std::size_t i = 0; i < lines.size(); ++i) messages[i].body = std::move(lines[i]);
    return send(messages);
  }

  /// The lines before a bad one are sent, so that the failure has one place.
  Status send_json(const std::vector<std::string>& lines) {
    std::vector<client::Message> messages;
    for (const std::string& line : lines) {
      const bool is_blank = line.find_first_not_of(" \t") == std::string::npos;
      Result<client::Message> message = read_message(line);
      const bool fits_batch =
          message &&
          (messages.empty() || client::order_key(*message) == client::order_key(messages.front()));
      if (Status stored = fits_batch ? Status{} : send(std::exchange(messages, {})); !stored)
        return stored;
      if (message) {
        messages.push_back(std::move(*message));
      } else if (is_blank) {
        ++blank_lines_;
      } else {
        return message.error();
      }
    }
    return send(messages);
  }

  /// Keeps batches small enough that even a short input is spread over all the queues.
  void count_queues() {
    const Result<client::RoutePtr> route = remote_.cluster.routes().fetch(model_.topic);
    if (route && client::order_key(model_).empty())
      queues_ = std::max<std::size_t>((*route)->writable.size(), 1);
  }

 private:
  Result<client::Message> read_message(const std::string& line) const {
    Result<client::Message> message = admin::message_from_json(line);
    if (!message) return message;
    message->topic = model_.topic;
    message->delay = model_.delay;
    const auto properties = client::encode_properties(*message, message->id);
    return properties ? std::move(message) : properties.error();
  }

  Status send(std::span<const client::Message> rest) {
    const std::size_t share = model_.delay ? 1 : (rest.size() + queues_ - 1) / queues_;
    while (!rest.empty()) {
      const std::size_t count = std::min(share, admin::first_batch(rest));
      if (Status stored = store(rest.first(count)); !stored) return stored;
      rest = rest.subspan(count);
    }
    return {};
  }

  Status store(std::span<const client::Message> messages) {
    if (messages.size() == 1) {
      const Result<client::Receipt> receipt =
          admin::send_patiently([&] { return producer_.send(messages.front()); });
      if (receipt) note(*receipt);
      return receipt ? Status{} : receipt.error();
    }
    const auto receipts = admin::send_patiently([&] { return producer_.send_batch(messages); });
    if (!receipts) return receipts.error();
    for (const client::Receipt& receipt : *receipts) note(receipt);
    return {};
  }

  void note(const client::Receipt& receipt) {
    ++sent_;
    if (!remote_.wants_json) return;
    print_line(admin::to_text(admin::receipt_json(receipt, model_.delay.has_value())));
  }

  const Remote& remote_;
  client::Producer& producer_;
  const client::Message& model_;
  std::size_t queues_ = 1;
  std::int64_t sent_ = 0;
  std::int64_t blank_lines_ = 0;
};

Status send_input(LineSender& sender, const SendOptions& options) {
  // JSON takes up to six bytes for one.
  InputLines input{largest_message_bytes * (options.is_json ? 7 : 1), options.is_raw};
  const bool is_typed = isatty(STDIN_FILENO) != 0;
  if (is_typed) print_error("each line is sent as a message. End with Ctrl-D.");
  Progress progress{"sent"};
  while (true) {
    Result<std::vector<std::string>> lines = input.next();
    if (!lines || lines->empty()) return lines ? Status{} : lines.error();
    const Status stored =
        options.is_json ? sender.send_json(*lines) : sender.send_bodies(std::move(*lines));
    if (Status sent = client::all_of({stored, flush_output()}); !sent) return sent;
    if (!is_typed) progress(sender.sent(), 0);
  }
}

/// Brokers register every second, so a name server that has just started soon lists them.
Status await_brokers(admin::Cluster& cluster) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{2};
  while (std::chrono::steady_clock::now() < deadline) {
    const Result<std::vector<BrokerSet>> sets = cluster.session().brokers();
    if (!sets) return sets.error();
    if (!sets->empty()) return {};
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
  const auto any = cluster.brokers(admin::Replica::master_or_slave);
  return any ? Status{} : any.error();
}

Status send_lines(const Remote& remote, const SendOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);  // If standard output closes, report how much was sent.
  // Before anything is read, so that a wrong address is seen at once.
  if (Status listed = await_brokers(remote.cluster); !listed) return listed;
  auto producer = client::Producer::create(
      {.connection = remote.cluster.connection(), .max_message_bytes = largest_message_bytes});
  if (!producer) return producer.error();
  LineSender sender{remote, *producer, options.model};
  sender.count_queues();
  if (const Status sent = send_input(sender, options); !sent) {
    return Error{sent.error().cause,
                 fmt::format("stopped at line {}: {}", sender.next_line(), sent.error().message)};
  }
  if (!remote.wants_json) {
    print_line(fmt::format("sent {} message{} to {}", sender.sent(), sender.sent() == 1 ? "" : "s",
                           options.model.topic));
  }
  return {};
}

Setter each_property(client::Properties& properties) {
  return [&properties](const std::string& typed) -> Status {
    const std::size_t equals = typed.find('=');
    if (equals == std::string::npos) return misuse("Write NAME=VALUE.");
    const bool is_new =
        properties.emplace(typed.substr(0, equals), typed.substr(equals + 1)).second;
    return is_new ? Status{} : misuse("Give each name once.");
  };
}

}  // namespace

Command send_command() {
  const auto options = std::make_shared<SendOptions>();
  client::Message& model = options->model;
  return on_cluster(
      {.name = "send",
       .summary = "Send each line of standard input as a message",
       .notes = "The messages are spread over the topic's queues. They keep their order if\n"
                "the topic has one queue, or if you give --message-group.\n"
                "With --json, the command prints one line for each message.",
       .examples = {"echo hello | keel send greetings",
                    "keel send orders --tag paid --key order-7 --property region=eu < orders.txt",
                    "echo wake up | keel send alarms --delay 30s",
                    "keel consume orders --until-end --json | keel send archive --json-input"},
       .options = {{"topic", "TOPIC",
                    "The topic to send to. A missing topic is created if the broker\n"
                    "allows that",
                    topic_name(model.topic), Times::once},
                   {"--tag", "TAG", "Give each message this tag, which consumers can filter by",
                    text(model.tag)},
                   {"--key", "KEY",
                    "Give each message this key, to find it by later; may be repeated",
                    each_text(model.keys), Times::any},
                   {"--property", "NAME=VALUE", "Give each message this property; may be repeated",
                    each_property(model.properties), Times::any},
                   {"--delay", "DURATION", "Delay the delivery by this long, such as 30s or 2h",
                    parsed(model.delay, parse_duration)},
                   {"--message-group", "NAME",
                    "Put the messages in this message group, so that they go to one\n"
                    "queue and keep their order",
                    text(model.message_group)},
                   {"--raw", "", "Keep carriage returns and a byte order mark in the bodies",
                    flag(options->is_raw)},
                   {"--json-input", "",
                    "Read each line as a whole message, in the format that `keel\n"
                    "consume --json` prints",
                    flag(options->is_json)}},
       .check =
           [options] {
             client::Message described = options->model;
             described.delay.reset();
             const auto properties = client::encode_properties(described, {});
             if (options->is_json && (options->is_raw || (properties && !properties->empty())))
               return Status{
                   misuse("with --json-input the lines describe the messages. Give no other option "
                          "but --delay.")};
             return properties ? Status{} : properties.error();
           }},
      [options](const Remote& remote) { return send_lines(remote, *options); });
}

}  // namespace keel::cli
