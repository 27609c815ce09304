#pragma once

#include <keel/message.hpp>
#include <mutex>
#include <set>
#include <string>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Keeps readers from skipping messages when offsets are used again.
///
/// Say a consumer has read a queue up to 100, and after a power cut the queue comes back with 90.
/// New messages take offsets 90 to 99 again, and the consumer, which asks for 100, would never see
/// them. The same goes for a topic that is deleted and made again. So the log records who has read
/// which topic, and such a reader is given a redirect for each queue when it next comes.
///
/// Threading: any thread.
class KnownReaders {
 public:
  KnownReaders(BrokerLog& log, const MessageReader& messages, Host host)
      : log_(log), messages_(messages), host_(host) {}

  /// Call it before a reader's offset is believed. It fails only if that offset may be out of date.
  /// There is no `connection` for a request that brings no consumer's offset.
  Status enter(const ReaderNameView& name, GroupQueue reader, const IpEndpoint* connection);

  /// The redirect that `enter` could not store.
  std::optional<Redirect> unstored_redirect(const ReaderNameView& name, GroupQueue reader,
                                            const IpEndpoint& connection) const;

  /// A connection has asked for an offset of the queue, so what it goes on to read is no old one.
  void note_question(const IpEndpoint& connection, QueueName queue);

  /// Whether a reader without a record may yet be from before a loss.
  bool is_suspect(const IpEndpoint& connection, QueueKey queue) const;

  /// A scheduler task: forgets the readers that have stayed away for 30 days.
  TimeMs expire(TimeMs now);

  /// Gives the readers of a format 1 store their rows. Call it before the first request.
  static Status adopt_old_readers(Writer& writer);

 private:
  using Question = std::pair<std::string, QueueKey>;

  /// The reasons to doubt a reader's offsets.
  struct Doubts {
    bool is_topic_made_again = false;
    /// The losses after this epoch concern it.
    Epoch since = 0;
    std::int32_t first_unguarded_queue = max_queues_per_topic;
  };

  Doubts doubts_about(const State& state, const ReaderNameView& name, TopicId topic,
                      bool may_be_lost) const;
  std::optional<Redirect> redirect_for(const State& state, const Doubts& doubts,
                                       QueueKey queue) const;
  Status stage_entry(Writer& writer, const ReaderNameView& name, GroupQueue reader,
                     bool may_be_lost) const;

  BrokerLog& log_;
  const MessageReader& messages_;
  Host host_;

  TimeMs next_expiry_ = 0;

  mutable std::mutex mutex_;
  /// Only while a loss is recent.
  std::set<Question> questions_;
};

/// A text that stands for a connection.
std::string connection_name(const IpEndpoint& connection);

}  // namespace keel::broker
