#include "broker/produce/sender.hpp"

#include <absl/container/inlined_vector.h>
#include <algorithm>
#include <keel/message_group.hpp>
#include <utility>

#include "broker/log/subscriptions.hpp"
#include "broker/state/due_times.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

/// The index after the last message of the batch that starts at `first`.
std::size_t end_of_batch(std::span<const Outgoing> messages, std::size_t first) {
  std::size_t end = first + 1;
  while (end < messages.size() && messages[end].continues_batch) ++end;
  return end;
}

/// Each queue is one level of priority. A batch stays together, so it has a level only if all its
/// messages agree, and only on a topic that is made for priorities.
bool has_one_level(std::span<const PreparedMessage> batch, const Topic& topic) {
  const auto agrees = [&](const PreparedMessage& one) {
    return one.mode.type == MessageType::priority &&
           one.mode.priority == batch.front().mode.priority;
  };
  return std::ranges::all_of(batch, agrees) &&
         (batch.size() == 1 || has_type(topic.config, "PRIORITY"));
}

/// Checks a batch for a topic that has attributes.
Status check_batch(const Writer& writer, std::string_view name, const Topic& topic,
                   std::span<const PreparedMessage> batch) {
  for (const PreparedMessage& one : batch) {
    Status valid = check_type(name, topic.config, one.mode.type);
    if (valid && !one.lite_topic.empty() && is_lite_parent(topic.config)) {
      valid = check_lite_topic_name(one.lite_topic);
      if (valid) valid = writer.check_memory("index a message of a lite topic");
    }
    if (!valid) return valid;
  }
  return {};
}

void refuse(std::span<Result<Receipt>> outcomes, const Error& error) {
  std::ranges::fill(outcomes, Result<Receipt>{error});
}

/// Each thread keeps its buffers for the next send, but not what an unusually large one needed.
void trim(std::vector<PreparedMessage>& buffers, std::size_t used) {
  constexpr std::size_t max_kept_buffers = 1'024;
  constexpr std::size_t max_kept_bytes = 2'048;
  for (PreparedMessage& buffer : std::span{buffers}.first(used)) {
    if (buffer.encoded.capacity() + buffer.unique_key.capacity() <= max_kept_bytes) continue;
    std::exchange(buffer, {});
  }
  if (buffers.size() <= max_kept_buffers) return;
  buffers.resize(max_kept_buffers);
  buffers.shrink_to_fit();
}

void answer(std::vector<Result<Receipt>> outcomes, const Status& confirmed, const SendDone& done) {
  for (Result<Receipt>& outcome : outcomes) {
    if (!outcome || confirmed) continue;
    if (confirmed.error().cause == Cause::unconfirmed) {
      outcome->is_confirmed = false;
    } else {
      outcome = confirmed.error();
    }
  }
  done(std::move(outcomes));
}

}  // namespace

Sender::Sender(BrokerLog& log, Commits& commits, CatalogManager& catalog, Timers& timers,
               Transactions& transactions, Retries& retries, Traffic& traffic, Host host)
    : log_(log),
      commits_(commits),
      catalog_(catalog),
      timers_(timers),
      transactions_(transactions),
      retries_(retries),
      traffic_(traffic),
      host_(host),
      preparer_(log, catalog.identity().cluster, host) {}

void Sender::send(std::span<const Outgoing> messages, SendDone done) {
  thread_local std::vector<PreparedMessage> buffers;
  if (buffers.size() < messages.size()) buffers.resize(messages.size());
  Call call{messages, std::span{buffers}.first(messages.size()),
            std::vector<Result<Receipt>>(messages.size(), Receipt{})};

  const TimeMs now = host_.now_ms();
  const TimeMs started = host_.steady_ms();
  for (std::size_t first = 0, end = 0; first < messages.size(); first = end) {
    end = end_of_batch(messages, first);
    const Status prepared = preparer_.prepare(messages.subspan(first, end - first), now,
                                              call.prepared.subspan(first, end - first));
    if (!prepared) refuse(std::span{call.outcomes}.subspan(first, end - first), prepared.error());
  }

  const Status admitted = log_.write([&](Writer& writer) { return sequence(writer, call); });
  if (!admitted) refuse(call.outcomes, admitted.error());
  const std::size_t stored = finish_receipts(call, now);
  trim(buffers, messages.size());

  commits_.when_confirmed(call.stored, [this, started, stored, outcomes = std::move(call.outcomes),
                                        done = std::move(done)](const Status& confirmed) mutable {
    traffic_.times.add_sends(started, stored);
    answer(std::move(outcomes), confirmed, done);
  });
}

Status Sender::sequence(Writer& writer, Call& call) {
  if (Status admission = commits_.admission(); !admission) return admission;
  call.stored.epoch = writer.epoch();
  for (std::size_t first = 0, end = 0; first < call.messages.size(); first = end) {
    end = end_of_batch(call.messages, first);
    if (!call.outcomes[first]) continue;
    if (const Status staged = stage_batch(writer, call, first, end); !staged) {
      refuse(std::span{call.outcomes}.subspan(first, end - first), staged.error());
    }
    if (writer.is_full()) flush(writer, call, end);
  }
  flush(writer, call, call.messages.size());
  return {};
}

Status Sender::stage_batch(Writer& writer, Call& call, std::size_t first, std::size_t end) {
  // Creating the dead-letter topic flushes, which would lose the placements so far.
  if (call.prepared[first].is_dead_letter) flush(writer, call, first);
  if (Status found = find_topic(writer, call, first); !found) return found;
  const Topic& topic = *call.topic;
  const std::span<const PreparedMessage> batch = call.prepared.subspan(first, end - first);
  const Result<std::int32_t> id = choose_queue(topic, call.messages[first].message, batch);
  if (!id) return id.error();

  if (call.prepared[first].is_dead_letter) {
    call.topic = nullptr;
    return retries_.stage_dead_letter(writer, call.prepared[first].encoded);
  }
  if (!topic.config.attributes.empty() && !call.topic_name.starts_with(retry_prefix)) {
    if (Status valid = check_batch(writer, call.topic_name, topic, batch); !valid) return valid;
  }
  // Only a parked message can fail here, and that is never part of a larger batch.
  for (std::size_t i = first; i < end; ++i) {
    if (Status staged = stage(writer, call.prepared[i], queue_key(topic.id, *id)); !staged) {
      return staged;
    }
    call.outcomes[i]->queue_id = *id;
  }
  stage_retry_subscription(writer, call.topic_name);
  return {};
}

Status Sender::find_topic(Writer& writer, Call& call, std::size_t index) {
  const Outgoing& outgoing = call.messages[index];
  const std::string_view name = outgoing.message.topic;
  if (call.topic != nullptr && call.topic_name == name) return {};

  const Topic* topic = writer.state().topics.find(name);
  if (topic == nullptr) {
    flush(writer, call, index);
    Status created =
        catalog_.create_on_model(writer, name, outgoing.model_topic, outgoing.model_queues);
    if (!created) return created;
    topic = writer.state().topics.find(name);
  }
  if (is_reserved_topic(name)) {
    return fail(Cause::forbidden, "topic \"{}\" is the broker's own. Send to another.", name);
  }
  if ((topic->config.permissions & permission::write) == 0 || topic->config.write_queues == 0) {
    return fail(Cause::forbidden,
                "topic \"{}\" may not be written. Give it write permission and a write queue.",
                name);
  }
  call.topic = topic;
  call.topic_name = name;
  return {};
}

Result<std::int32_t> Sender::choose_queue(const Topic& topic, const Message& message,
                                          std::span<const PreparedMessage> batch) {
  const PreparedMessage& first = batch.front();
  const std::int32_t queues = topic.queues_to_choose();
  // A lite topic's index is smallest while its messages stay in one queue.
  if (!first.lite_topic.empty() && is_lite_parent(topic.config)) {
    return queue_of_message_group(first.lite_topic, queues);
  }
  if (has_one_level(batch, topic)) return std::min(first.mode.priority, queues - 1);
  const std::int32_t id = message.queue_id;
  if (id >= topic.queues()) return no_such_queue(message.topic, id, topic.queues());
  if (id >= 0) return id;
  const std::string_view message_group = first.message_group;
  return message_group.empty() ? static_cast<std::int32_t>(next_free_choice_++ % queues)
                               : queue_of_message_group(message_group, queues);
}

Status Sender::stage(Writer& writer, PreparedMessage& message, QueueKey queue) {
  message.topic = topic_of(queue);
  const DeliveryMode& mode = message.mode;
  if (mode.type != MessageType::transaction && !mode.due) {
    writer.add_message(queue, message.encoded);
    return {};
  }
  message.encoded.set_queue_id(queue_id_of(queue));
  if (mode.type == MessageType::transaction) {
    return transactions_.prepare(writer, message.encoded, mode.due);
  }
  const Result<DueKey> timer = timers_.start(writer, message.encoded, *mode.due);
  if (!timer) return timer.error();
  message.timer = *timer;
  return {};
}

void Sender::flush(Writer& writer, Call& call, std::size_t end) {
  call.topic = nullptr;
  const Status flushed = writer.flush();
  const Placement* placement = writer.placements().data();
  for (; call.flushed < end; ++call.flushed) {
    Result<Receipt>& outcome = call.outcomes[call.flushed];
    if (!outcome) continue;
    if (!flushed) {
      outcome = flushed.error();
      continue;
    }
    outcome->offset = placement->offset;
    outcome->position = placement->position;
    ++placement;
    call.stored.end = writer.end();
  }
}

/// Adds the recall handles, and counts what was stored.
std::size_t Sender::finish_receipts(Call& call, TimeMs now) {
  std::size_t stored = 0;
  absl::InlinedVector<Traffic::Sent, 4> sent;
  for (std::size_t i = 0; i < call.messages.size(); ++i) {
    const PreparedMessage& message = call.prepared[i];
    if (!call.outcomes[i] || message.is_dead_letter) continue;
    const MessageType type = message.mode.type;
    if (type == MessageType::delay && message.mode.due) {
      call.outcomes[i]->recall_handle =
          timers_.recall_handle(message.encoded.topic(), message.unique_key, message.timer);
      const TimeMs skew = log_.clock().skew_ms();
      const TimeMs delay_ms = wall_time_of(message.timer.due, skew) - skew - now;
      traffic_.events.add({Event::timer_started, message.topic},
                          static_cast<double>(delay_ms) / 1'000);
    }
    if (sent.empty() || sent.back().topic_id != message.topic || sent.back().type != type) {
      sent.push_back({message.encoded.topic(), message.topic, type});
    }
    sent.back().add(call.messages[i].message);
    ++stored;
  }
  if (!sent.empty()) traffic_.add({sent.data(), sent.size()});
  return stored;
}

}  // namespace keel::broker
