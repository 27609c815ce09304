#pragma once

#include <keel/services/producing.hpp>
#include <span>
#include <string>

#include "broker/log/broker_log.hpp"
#include "broker/produce/delivery_mode.hpp"
#include "broker/produce/message_stamper.hpp"

namespace keel::broker {

/// One message of a send, checked and encoded.
struct PreparedMessage {
  EncodedMessage encoded;
  DeliveryMode mode;
  std::string_view message_group;
  std::string_view lite_topic;
  /// A consumer has sent it to its retry topic, but it has no retries left.
  bool is_dead_letter = false;
  /// Only for a delayed message, whose recall handle holds it.
  std::string unique_key;

  // These two are set under the write lock.
  TopicId topic = 0;
  DueKey timer;
};

/// Does the part of a send that needs no lock: it checks the messages, stamps them, encodes them
/// and computes their checksums.
///
/// Threading: any thread.
class SendPreparer {
 public:
  SendPreparer(const BrokerLog& log, std::string_view cluster, Host host);

  std::size_t max_body_bytes() const { return max_body_bytes_; }

  /// Fills one entry of `out` for each message of a batch. An error refuses the whole batch.
  Status prepare(std::span<const Outgoing> batch, TimeMs now, std::span<PreparedMessage> out);

 private:
  Status check_sizes(std::span<const Outgoing> batch) const;
  Status prepare_one(const Outgoing& outgoing, std::string_view topic, TimeMs now,
                     PreparedMessage& out);
  bool has_no_retries_left(const Outgoing& outgoing, TimeMs now) const;

  const BrokerLog& log_;
  const DelayLevels levels_;
  const std::size_t max_body_bytes_;
  MessageStamper stamper_;
};

}  // namespace keel::broker
