#include <atomic>
#include <keel/client/simple_consumer.hpp>

#include "client/queue_reader.hpp"
#include "client/records.hpp"
#include "remoting/leases.hpp"

namespace keel::client {
namespace {

constexpr Duration longest_pop_hold{20'000};
/// A pop cannot be called off, so several brokers are waited for in turn, each for this long.
constexpr Duration shared_pop_hold{500};
/// Apache's brokers are up to a second or so late with an empty answer.
constexpr Duration pop_hold_slack{2'000};

Status check_invisible(Duration invisible) {
  return check_range("the invisible time, in ms,", invisible.count(), 0, max_invisible_ms);
}

Result<std::vector<Leased>> read_leased(const Command& reply, const std::string& broker,
                                        const std::string& topic) {
  std::vector<Leased> messages;
  Status decoded;
  const Status read =
      remoting::read_popped(reply, [&](const keel::Message& record, const Lease& lease) {
        Result<Received> message = decode_record(record, broker);
        if (!message) {
          decoded = message.error();
          return;
        }
        message->topic = message->queue.topic = topic;
        messages.push_back({std::move(*message), remoting::write_handle(lease, broker)});
      });
  if (const Status sound = all_of({read, decoded}); !sound) return sound.error();
  return messages;
}

Lease lease_of(const Leased& message) {
  Lease lease{.id = {message.queue.id, message.offset}};
  remoting::adopt_handle(message.handle, lease);
  return lease;
}

}  // namespace

struct SimpleConsumer::Parts {
  explicit Parts(SimpleConsumerOptions given) : options(std::move(given)) {}
  ~Parts() { session.close(); }

  Result<std::vector<Leased>> pop(const BrokerSet& brokers, std::int32_t max_messages,
                                  Duration invisible, Duration hold) {
    const Result<std::string> address = address_of(brokers, Replica::master);
    if (!address) return address.error();
    const requests::Pop request{
        .queue = {options.topic, any_queue},
        .group = options.group,
        .max_messages = max_messages,
        .invisible_ms = invisible.count(),
        .hold_ms = hold.count(),
        .born_time = wall_clock().time_since_epoch().count(),
        .start = options.from_first ? requests::Pop::from_first : requests::Pop::from_last,
        .filter_type = parsed_filter.type(),
        .filter = parsed_filter.expression(),
        .takes_all_retries = true};
    const auto read = [&](const Command& reply) {
      return read_leased(reply, brokers.identity.name, options.topic);
    };
    Result<std::vector<Leased>> messages =
        session.call(*address, request, read, hold + pop_hold_slack);
    if (!messages) return messages;
    // Apache's brokers can deliver a message with another tag. If its ack fails, it comes again.
    std::erase_if(*messages, [&](const Leased& message) {
      if (!parsed_filter.admits(message)) std::ignore = ack(message);
      return !parsed_filter.admits(message);
    });
    return messages;
  }

  /// Asks each broker at most once, and waits only at the last. Fails if all of them do.
  Result<std::vector<Leased>> make_round(const Route& route, std::int32_t max_messages,
                                         Duration invisible, Duration wait) {
    const std::size_t brokers = route.parts.size();
    const std::size_t first = turn++;
    Result<std::vector<Leased>> outcome = Error{Cause::unavailable, "the topic has no broker"};
    for (std::size_t i = 0; i < brokers; ++i) {
      const Duration hold = std::min(wait, brokers == 1 ? longest_pop_hold : shared_pop_hold);
      auto popped = pop(route.parts[(first + i) % brokers].brokers, max_messages, invisible,
                        i + 1 == brokers ? hold : Duration{0});
      if (popped && !popped->empty()) return popped;
      if (!popped) routes.renew(options.topic);
      if (!popped && brokers > 1) session.report(popped.error());
      if (!outcome) outcome = std::move(popped);
    }
    return outcome;
  }

  template <typename Read>
  Session::Answer<Read> call_for(const Leased& message, const auto& request, Read read) {
    const Result<std::string> address = routes.address_of(message.queue, Replica::master);
    if (!address) return address.error();
    return session.call(*address, request, read);
  }

  remoting::LeasedMessage name_of(const Leased& message) const {
    return {options.group, options.topic, message.queue.broker, lease_of(message)};
  }

  Status ack(const Leased& message) {
    return call_for(message, name_of(message).ack(), remoting::read_acked);
  }

  const SimpleConsumerOptions options;
  const ParsedFilter parsed_filter{options.filter};
  Session session{options.connection};
  Routes routes{session};
  std::atomic<std::size_t> turn = 0;
};

Result<SimpleConsumer> SimpleConsumer::create(SimpleConsumerOptions options) {
  Result<Connection> connection = complete(std::move(options.connection));
  if (!connection) return connection.error();
  options.connection = std::move(*connection);
  const Status valid = all_of({check_name("group", options.group),
                               check_name("topic", options.topic), check_filter(options.filter)});
  if (!valid) return valid.error();
  return SimpleConsumer{std::make_unique<Parts>(std::move(options))};
}

SimpleConsumer::SimpleConsumer(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
SimpleConsumer::SimpleConsumer(SimpleConsumer&&) noexcept = default;
SimpleConsumer& SimpleConsumer::operator=(SimpleConsumer&&) noexcept = default;
SimpleConsumer::~SimpleConsumer() = default;

Result<std::vector<Leased>> SimpleConsumer::receive(std::int32_t max_messages, Duration invisible,
                                                    Duration wait) {
  const Status valid =
      all_of({check_range("max_messages", max_messages, 1, 32), check_invisible(invisible),
              check_range("the wait, in ms,", wait.count(), 0, max_invisible_ms)});
  if (!valid) return valid.error();

  const Clock::time_point deadline = Clock::now() + wait;
  while (true) {
    const Result<RoutePtr> route = parts_->routes.find(parts_->options.topic);
    if (!route) return route.error();
    auto messages = parts_->make_round(**route, max_messages, invisible, wait);
    wait = std::chrono::floor<Duration>(deadline - Clock::now());
    if (!messages || !messages->empty() || wait <= Duration{0}) return messages;
  }
}

Status SimpleConsumer::ack(const Leased& message) { return parts_->ack(message); }

Status SimpleConsumer::change_invisible_time(Leased& message, Duration invisible) {
  if (Status valid = check_invisible(invisible); !valid) return valid;
  const Result<Lease> renewed = parts_->call_for(
      message, requests::ChangeInvisibleTime{parts_->name_of(message).ack(), invisible.count()},
      [&](const Command& reply) { return read_hidden(reply, lease_of(message)); });
  if (!renewed) return renewed.error();
  message.handle = remoting::write_handle(*renewed, message.queue.broker);
  return {};
}

}  // namespace keel::client
