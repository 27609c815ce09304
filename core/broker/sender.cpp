#include "broker/sender.hpp"

#include <algorithm>
#include <utility>

#include "broker/errors.hpp"
#include "broker/names.hpp"

namespace keel::broker {

/// One outcome for each message. Those of staged messages are settled by the next flush.
class Sender::Outcomes {
 public:
  explicit Outcomes(std::size_t count) { all_.reserve(count); }

  void refuse(std::size_t count, const Error& error) { all_.insert(all_.end(), count, error); }
  void staged(std::int32_t queue_id) { all_.emplace_back(Receipt{.queue_id = queue_id}); }

  void flush(Writer& writer) {
    const Status flushed = writer.flush();
    const Placement* placement = writer.placements().data();
    for (; settled_ < all_.size(); ++settled_) {
      Result<Receipt>& outcome = all_[settled_];
      if (!outcome) continue;
      if (!flushed) {
        outcome = flushed.error();
        continue;
      }
      outcome->offset = placement->offset;
      outcome->position = placement->position;
      ++placement;
      end_ = writer.end();
    }
  }

  /// Where the last stored message's append ended; zero if none was stored.
  Position end() const { return end_; }
  std::vector<Result<Receipt>> take() { return std::move(all_); }

 private:
  std::vector<Result<Receipt>> all_;
  std::size_t settled_ = 0;
  Position end_ = 0;
};

Sender::Sender(Ledger& ledger, Commits& commits, Directory& directory, Host host)
    : ledger_(ledger),
      commits_(commits),
      directory_(directory),
      max_body_bytes_(static_cast<std::size_t>(host.number("max_message_size"))),
      stamp_(directory.identity().cluster) {}

void Sender::send(std::span<const Outgoing> messages, SendDone done) {
  Outcomes outcomes{messages.size()};
  const Status admitted = ledger_.write([&](Writer& writer) {
    for (auto first = messages.begin(); first != messages.end();) {
      const auto last =
          std::find_if_not(first + 1, messages.end(), std::mem_fn(&Outgoing::continues_batch));
      stage(writer, {first, last}, outcomes);
      if (writer.staged_bytes() >= Writer::enough_bytes) outcomes.flush(writer);
      first = last;
    }
    outcomes.flush(writer);
    return Status{};
  });
  if (!admitted) outcomes.refuse(messages.size(), admitted.error());

  commits_.when_committed(outcomes.end(), [all = outcomes.take(), done = std::move(done)](
                                              const Status& committed) mutable {
    for (Result<Receipt>& outcome : all) {
      if (outcome && !committed) outcome = committed.error();
    }
    done(std::move(all));
  });
}

void Sender::stage(Writer& writer, Batch batch, Outcomes& outcomes) {
  const Status fits = check_sizes(batch);
  const Result<QueueKey> queue =
      fits ? choose_queue(writer, batch.front(), outcomes) : fits.error();
  if (!queue) {
    outcomes.refuse(batch.size(), queue.error());
    return;
  }
  for (const Outgoing& outgoing : batch) {
    Message message = stamp_(outgoing.message);
    message.topic = batch.front().message.topic;
    message.queue_id = queue_id_of(*queue);
    writer.add_message(*queue, message, Staging::Body::borrowed_until_append);
    outcomes.staged(message.queue_id);
  }
}

Status Sender::check_sizes(Batch batch) const {
  if (batch.size() > max_batch_messages) {
    return fail(Cause::invalid_message, "the batch has more than {} messages. Split it.",
                max_batch_messages);
  }
  std::size_t body_bytes = 0;
  for (const Outgoing& outgoing : batch) {
    body_bytes += outgoing.message.body.size();
    if (batch.size() > 1) body_bytes += outgoing.message.properties.size();
    if (outgoing.message.properties.size() > max_sent_properties_bytes) {
      return fail(Cause::invalid_message,
                  "the message has {} bytes of properties. Keep to {}, and move the rest into the "
                  "body.",
                  outgoing.message.properties.size(), max_sent_properties_bytes);
    }
  }
  if (body_bytes > max_body_bytes_) {
    return fail(Cause::invalid_message,
                "the {} has {} bytes, and the limit is {}. Send less, or raise max_message_size "
                "under [broker].",
                batch.size() == 1 ? "message" : "batch", body_bytes, max_body_bytes_);
  }
  return {};
}

Result<QueueKey> Sender::choose_queue(Writer& writer, const Outgoing& first, Outcomes& outcomes) {
  const std::string_view name = first.message.topic;
  const Topic* topic = writer.state().topics.find(name);
  if (topic == nullptr) {
    outcomes.flush(writer);  // Creating a topic flushes, and the placements so far would be lost.
    const Status created =
        directory_.create_on_model(writer, name, first.model_topic, first.model_queues);
    if (!created) return created.error();
    topic = writer.state().topics.find(name);
  }
  if (is_reserved_topic(name)) {
    return fail(Cause::forbidden, "topic \"{}\" is the broker's own. Send to another.", name);
  }
  const TopicConfig& config = topic->config;
  if ((config.permissions & permission::write) == 0 || config.write_queues == 0) {
    return fail(Cause::forbidden,
                "topic \"{}\" may not be written. Give it write permission and a write queue.",
                name);
  }
  std::int32_t id = first.message.queue_id;
  if (id >= topic->queues()) return no_such_queue(name, id, topic->queues());
  if (id < 0) id = static_cast<std::int32_t>(next_free_choice_++ % config.write_queues);
  return queue_key(topic->id, id);
}

}  // namespace keel::broker
