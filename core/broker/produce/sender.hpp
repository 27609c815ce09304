#pragma once

#include <keel/services/producing.hpp>
#include <vector>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/deferred/retries.hpp"
#include "broker/deferred/timers.hpp"
#include "broker/deferred/transactions.hpp"
#include "broker/metrics/traffic.hpp"
#include "broker/produce/send_preparer.hpp"

namespace keel::broker {

/// Stores sends in four steps. It prepares them on the caller's thread with no lock, puts them in
/// order under the write lock, waits for their commit, and answers.
///
/// Threading: any thread.
class Sender {
 public:
  Sender(BrokerLog& log, Commits& commits, CatalogManager& catalog, Timers& timers,
         Transactions& transactions, Retries& retries, Traffic& traffic, Host host);

  /// As in keel/services/producing.hpp.
  void send(std::span<const Outgoing> messages, SendDone done);
  std::size_t max_body_bytes() const { return preparer_.max_body_bytes(); }

 private:
  /// One call of `send`. Its three lists have an entry for each message.
  struct Call {
    std::span<const Outgoing> messages;
    std::span<PreparedMessage> prepared;
    std::vector<Result<Receipt>> outcomes;
    /// The messages before this one have been appended or refused.
    std::size_t flushed = 0;
    /// The topic that was looked up last. It is valid until the next flush.
    const Topic* topic = nullptr;
    std::string_view topic_name = {};
    /// Where the last stored message's append ended.
    Commits::Point stored = {};
  };

  // These need the write lock. After an error they have staged nothing.
  Status sequence(Writer& writer, Call& call);
  Status stage_batch(Writer& writer, Call& call, std::size_t first, std::size_t end);
  Status find_topic(Writer& writer, Call& call, std::size_t index);
  Result<std::int32_t> choose_queue(const Topic& topic, const Message& message,
                                    std::span<const PreparedMessage> batch);
  Status stage(Writer& writer, PreparedMessage& message, QueueKey queue);
  /// Appends what is staged, which are the accepted messages before `end`.
  static void flush(Writer& writer, Call& call, std::size_t end);

  std::size_t finish_receipts(Call& call, TimeMs now);

  BrokerLog& log_;
  Commits& commits_;
  CatalogManager& catalog_;
  Timers& timers_;
  Transactions& transactions_;
  Retries& retries_;
  Traffic& traffic_;
  Host host_;
  SendPreparer preparer_;
  /// Guarded by the write lock.
  std::uint32_t next_free_choice_ = 0;
};

}  // namespace keel::broker
