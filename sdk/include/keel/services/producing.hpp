// Sending messages.
#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

/// The reply to a batch lists an id for each message, and must fit in one header.
inline constexpr std::size_t max_batch_messages = 16'384;

struct Outgoing {
  /// A negative queue id lets the broker choose, by the message group if there is one.
  Message message;
  /// Goes where the message before it goes. A batch is stored in a row, or refused whole.
  bool continues_batch = false;
  /// If the topic is unknown, it is created on the model of this one, with at most so many queues.
  std::string_view model_topic = {};
  std::int32_t model_queues = 0;
  /// For a consumer's send to its own retry topic, in place of the group's limit.
  std::optional<std::int32_t> max_retries = {};
  /// Messages of many clients share one call, so each names its own caller.
  const Caller* caller = nullptr;
  /// A gateway puts its client's address and user here, for the master's interceptors. Pass it on
  /// unchanged. It is believed only if the caller is a node.
  std::string_view forwarded_for = {};
};

/// A delayed or half message is not yet in its queue, so its offset only names it.
struct Receipt {
  std::int32_t queue_id = 0;
  QueueOffset offset = 0;
  Position position = 0;
  /// Only for a delayed message.
  std::string recall_handle = {};
  /// False if the replicas did not confirm it in time. That is no success: it is stored here and
  /// may yet be delivered, but a failover can lose it.
  bool is_confirmed = true;
};

/// One outcome for each message, in order.
using SendDone = Done<std::vector<Result<Receipt>>>;

/// Threading: any thread.
class Producing {
 public:
  /// Stores the messages, which are borrowed for this call. Pass all that are at hand: they share
  /// one lock and one write. `done` runs once they are committed or refused.
  virtual void send(std::span<const Outgoing> messages, SendDone done) = 0;

  virtual std::size_t max_body_bytes() const = 0;

 protected:
  ~Producing() = default;
};

}  // namespace keel
