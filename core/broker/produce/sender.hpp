#pragma once

#include <keel/host.hpp>
#include <keel/services/producing.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/deferred/retries.hpp"
#include "broker/deferred/timers.hpp"
#include "broker/deferred/transactions.hpp"
#include "broker/metrics/traffic.hpp"
#include "broker/produce/delivery_mode.hpp"
#include "broker/produce/message_stamper.hpp"
#include "broker/produce/send_outcomes.hpp"

namespace keel::broker {

class Sender {
 public:
  Sender(BrokerLog& log, Commits& commits, CatalogManager& catalog, Timers& timers,
         Transactions& transactions, Retries& retries, Traffic& traffic, Host host);

  void send(std::span<const Outgoing> messages, SendDone done);
  std::size_t max_body_bytes() const { return max_body_bytes_; }

 private:
  using Batch = std::span<const Outgoing>;

  struct Destination {
    /// Valid until the next flush.
    const Topic* topic = nullptr;
    std::int32_t queue_id = 0;

    QueueKey queue() const { return queue_key(topic->id, queue_id); }
  };

  /// A member of a batch, which waits until the others have been checked too.
  struct Accepted {
    const Message* sent;
    SystemProperties properties;
    DeliveryMode mode;
  };

  // After an error, these have staged nothing.
  Status stage(Writer& writer, Batch batch, SendOutcomes& outcomes);
  Status stage_batch(Writer& writer, Batch batch, Destination to, SendOutcomes& outcomes);
  Result<Receipt> stage_single(Writer& writer, const Outgoing& outgoing, Destination to);
  Result<Receipt> stage_retry(Writer& writer, const Outgoing& outgoing, Destination to);
  Result<Receipt> stage_as(const DeliveryMode& mode, Writer& writer, Message message,
                           Destination to);

  void flush(Writer& writer, SendOutcomes& outcomes);
  Status check_sizes(Batch batch) const;
  Result<Destination> choose_queue(Writer& writer, const Outgoing& first, SendOutcomes& outcomes);

  BrokerLog& log_;
  Commits& commits_;
  CatalogManager& catalog_;
  Timers& timers_;
  Transactions& transactions_;
  Retries& retries_;
  Traffic& traffic_;
  const DelayLevels levels_;
  const std::size_t max_body_bytes_;

  // Guarded by the write lock.
  MessageStamper stamper_;
  std::vector<Accepted> accepted_;
  std::vector<Traffic::Sent> staged_;
  std::uint32_t next_free_choice_ = 0;
};

}  // namespace keel::broker
