#pragma once

#include <cstddef>
#include <functional>
#include <keel/client/message.hpp>
#include <keel/client/options.hpp>
#include <keel/result.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace keel::client {

enum class Verdict : std::uint8_t { commit, roll_back, unknown };

struct ProducerOptions {
  Connection connection = {};
  /// Brokers ask any producer of this group about its open transactions.
  std::string group = "keel-producer";
  /// Further attempts after a failure, each on another broker if the message may go there. A
  /// failed attempt may have stored the message all the same.
  std::int32_t retries = 2;
  /// Of a body, or of a whole batch. The broker has a limit of its own.
  std::size_t max_message_bytes = std::size_t{4} << 20;
  /// Past either of these, a send waits for earlier ones to be answered.
  std::size_t max_unanswered_sends = 10'000;
  std::size_t max_unanswered_bytes = std::size_t{100} << 20;
  /// [a thread of its own] Decides a transaction that was left open. Throwing means `unknown`.
  /// Transactions need it.
  std::function<Verdict(const Received&)> checker = {};
};

/// The broker has stored the message as safely as its settings promise.
struct Receipt {
  std::string id;
  Queue queue;
  QueueOffset offset = 0;
  Position position = 0;
};

/// A stored message that no consumer sees until it is committed.
struct Transaction {
  Receipt half;
};

/// Gives the index of the queue to send to. The queues are the topic's writable ones, sorted, with
/// those whose broker has no master just now.
using QueueSelector = std::function<std::size_t(std::span<const Queue> queues)>;

/// A message goes to the queue that its selector or its message group names, or else to each in
/// turn. A topic that does not exist is created with 4 queues, if the broker allows that.
///
/// Ownership: destroying it waits for the sends that are under way.
/// Threading: any thread. A callback runs on the network thread, so it must be brief, and may call
/// only `send_async` and `send_one_way`, for a topic that has been sent to before.
class __attribute__((visibility("default"))) Producer {
 public:
  /// Checks the options. It connects when it first has to.
  static Result<Producer> create(ProducerOptions options = {});

  Producer(Producer&&) noexcept;
  Producer& operator=(Producer&&) noexcept;
  ~Producer();

  Result<Receipt> send(const Message& message, const QueueSelector& selector = {});

  /// `done` runs once; inside this call if the message cannot be sent at all. Messages that are
  /// under way together may be stored in any order.
  void send_async(const Message& message, std::function<void(Result<Receipt>)> done,
                  const QueueSelector& selector = {});

  /// Asks for no answer, so success says only that the message is on its way.
  Status send_one_way(const Message& message, const QueueSelector& selector = {});

  /// Stores up to 16,384 messages in one queue, in order. They share one topic, and none is
  /// delayed. Without a selector they also share one message group, or one lite topic.
  Result<std::vector<Receipt>> send_batch(std::span<const Message> messages,
                                          const QueueSelector& selector = {});

  /// Waits until no send is under way.
  void flush();

  /// Decide it once the local work is done. If no decision arrives, the checker is asked.
  Result<Transaction> prepare(const Message& message, const QueueSelector& selector = {});
  Status commit(const Transaction& transaction);
  Status roll_back(const Transaction& transaction);

 private:
  struct Parts;
  explicit Producer(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::client
