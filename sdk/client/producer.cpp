#include <fmt/core.h>

#include <keel/bytes.hpp>
#include <keel/client/producer.hpp>
#include <keel/names.hpp>
#include <keel/services/producing.hpp>

#include "client/records.hpp"
#include "client/sender.hpp"
#include "client/transaction_checker.hpp"
#include "common/limits.hpp"

namespace keel::client {
namespace {

bool is_delayed(const Message& message) {
  return message.delay || message.deliver_at || message.delay_level;
}

std::string id_for(const Message& message) {
  return message.id.empty() ? make_message_id() : message.id;
}

Result<Payload> pack(const Message& message, Payload::Kind kind) {
  std::string id = id_for(message);
  Result<std::string> properties = encode_properties(message, id);
  if (!properties) return properties.error();
  return Payload{.kind = kind,
                 .topic = message.topic,
                 .order_key = order_key(message),
                 .flag = message.flag,
                 .properties = std::move(*properties),
                 .body = message.body,
                 .ids = {std::move(id)}};
}

Result<Payload> pack(std::span<const Message> messages, const QueueSelector& selector) {
  const Status counted =
      check_range("the number of messages in a batch", std::ssize(messages), 1, max_batch_messages);
  if (!counted) return counted.error();
  Payload payload{Payload::Kind::batch, messages.front().topic, order_key(messages.front())};
  for (const Message& message : messages) {
    if (message.topic != payload.topic || is_delayed(message) ||
        (!selector && order_key(message) != payload.order_key)) {
      return Error{Cause::invalid_message,
                   "a batch has one topic, one message group or lite topic, and no delay. Send the "
                   "others apart."};
    }
    const Result<std::string> properties =
        encode_properties(message, payload.ids.emplace_back(id_for(message)));
    if (!properties) return properties.error();

    constexpr std::size_t fixed_bytes = 22;
    const std::size_t size = fixed_bytes + message.body.size() + properties->size();
    append_big_endian<std::uint32_t>(payload.body, static_cast<std::uint32_t>(size));
    append_big_endian<std::uint64_t>(payload.body, 0);  // A magic number and a checksum, unused.
    append_big_endian<std::int32_t>(payload.body, message.flag);
    append_sized<std::uint32_t>(payload.body, message.body);
    append_sized<std::uint16_t>(payload.body, *properties);
  }
  return payload;
}

Result<Receipt> only_receipt(Result<std::vector<Receipt>> receipts) {
  if (!receipts) return receipts.error();
  return std::move(receipts->front());
}

}  // namespace

struct Producer::Parts {
  explicit Parts(ProducerOptions given) : options(std::move(given)) {
    if (options.checker) checks.start();
  }

  ~Parts() {
    sender.flush();
    checks.stop();
    session.close();
  }

  Status send(Result<Payload> payload, const QueueSelector& selector, Sender::Done done) {
    if (!payload) return payload.error();
    if (payload->body.size() > options.max_message_bytes) {
      return Error{Cause::invalid_message,
                   fmt::format("the {} has {} bytes, and the limit is {}. Split it.",
                               payload->ids.size() == 1 ? "message" : "batch", payload->body.size(),
                               options.max_message_bytes)};
    }
    return sender.send(std::move(*payload), selector, std::move(done));
  }

  Result<std::vector<Receipt>> send_and_wait(Result<Payload> payload,
                                             const QueueSelector& selector) {
    if (const Status may = session.check_may_wait(); !may) return may.error();
    const auto start = [&](const auto& done) {
      if (const Status sent = send(std::move(payload), selector, done); !sent) done(sent.error());
    };
    return future_of<Result<std::vector<Receipt>>>(start).get();
  }

  Status decide(const Receipt& half, Verdict verdict) {
    const Result<std::string> address = find_master(half.queue);
    if (!address) return address.error();
    return end_transaction(session, *address, options.group, half, verdict, /*was_asked=*/false);
  }

  /// The half message may have created the topic, which the name server need not know yet.
  Result<std::string> find_master(const Queue& queue) {
    Result<std::string> address = routes.address_of(queue, Replica::master);
    if (address) return address;
    const Result<std::string> on_model =
        routes.address_of({std::string{auto_create_model}, queue.broker}, Replica::master);
    return on_model ? on_model : address;
  }

  const ProducerOptions options;
  Session session{options.connection,
                  {.on_request = [this](const std::string& address, const Command& request,
                                        std::string& /*out*/) { checks.notice(address, request); },
                   .on_disconnect = [this] { checks.send_heartbeats_soon(); }}};
  Routes routes{session};
  Sender sender{session, routes, options};
  TransactionChecker checks{session, options};
};

Result<Producer> Producer::create(ProducerOptions options) {
  Result<Connection> connection = complete(std::move(options.connection));
  if (!connection) return connection.error();
  options.connection = std::move(*connection);
  const Status valid =
      all_of({check_name("group", options.group), check_range("retries", options.retries, 0, 1'000),
              check_range("max_message_bytes", static_cast<std::int64_t>(options.max_message_bytes),
                          1, std::int64_t{largest_message_bytes})});
  if (!valid) return valid.error();
  return Producer{std::make_unique<Parts>(std::move(options))};
}

Producer::Producer(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Producer::Producer(Producer&&) noexcept = default;
Producer& Producer::operator=(Producer&&) noexcept = default;
Producer::~Producer() = default;

Result<Receipt> Producer::send(const Message& message, const QueueSelector& selector) {
  return only_receipt(parts_->send_and_wait(pack(message, Payload::Kind::single), selector));
}

void Producer::send_async(const Message& message, std::function<void(Result<Receipt>)> done,
                          const QueueSelector& selector) {
  const auto shared = std::make_shared<decltype(done)>(std::move(done));
  const Status sent =
      parts_->send(pack(message, Payload::Kind::single), selector,
                   [shared](auto receipts) { (*shared)(only_receipt(std::move(receipts))); });
  if (!sent) (*shared)(sent.error());
}

Status Producer::send_one_way(const Message& message, const QueueSelector& selector) {
  return parts_->send(pack(message, Payload::Kind::one_way), selector,
                      [&session = parts_->session](const auto& written) {
                        if (!written) session.report(written.error());
                      });
}

Result<std::vector<Receipt>> Producer::send_batch(std::span<const Message> messages,
                                                  const QueueSelector& selector) {
  return parts_->send_and_wait(pack(messages, selector), selector);
}

void Producer::flush() { parts_->sender.flush(); }

Result<Transaction> Producer::prepare(const Message& message, const QueueSelector& selector) {
  if (!parts_->options.checker) {
    return Error{
        Cause::invalid_argument,
        "nobody could decide this transaction after a crash. Give the producer a checker."};
  }
  if (is_delayed(message)) {
    return Error{Cause::invalid_message, "a transaction cannot be delayed. Remove the delay."};
  }
  Result<Payload> payload = pack(message, Payload::Kind::half);
  if (payload) {
    append_property(payload->properties, property::transactional, "true");
    append_property(payload->properties, property::producer_group, parts_->options.group);
  }
  Result<Receipt> half = only_receipt(parts_->send_and_wait(std::move(payload), selector));
  if (!half) return half.error();
  return Transaction{std::move(*half)};
}

Status Producer::commit(const Transaction& transaction) {
  return parts_->decide(transaction.half, Verdict::commit);
}

Status Producer::roll_back(const Transaction& transaction) {
  return parts_->decide(transaction.half, Verdict::roll_back);
}

}  // namespace keel::client
