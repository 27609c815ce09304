#include "broker/produce/sender.hpp"

#include <algorithm>
#include <keel/message_group.hpp>
#include <utility>

#include "broker/groups/queue_locks.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {

Sender::Sender(BrokerLog& log, Commits& commits, CatalogManager& catalog, Timers& timers,
               Transactions& transactions, Retries& retries, Traffic& traffic, Host host)
    : log_(log),
      commits_(commits),
      catalog_(catalog),
      timers_(timers),
      transactions_(transactions),
      retries_(retries),
      traffic_(traffic),
      levels_(host),
      max_body_bytes_(static_cast<std::size_t>(host.number("max_message_size"))),
      stamper_(catalog.identity().cluster) {}

void Sender::send(std::span<const Outgoing> messages, SendDone done) {
  SendOutcomes outcomes{messages.size()};
  Epoch epoch = 0;
  const Status admitted = log_.write([&](Writer& writer) {
    if (Status admission = commits_.admission(); !admission) return admission;
    epoch = writer.epoch();
    for (auto first = messages.begin(); first != messages.end();) {
      const Batch batch{first, std::find_if_not(first + 1, messages.end(),
                                                std::mem_fn(&Outgoing::continues_batch))};
      const Status staged = stage(writer, batch, outcomes);
      if (!staged) outcomes.refuse(batch.size(), staged.error());
      if (writer.staged_bytes() >= Writer::enough_bytes) flush(writer, outcomes);
      first += std::ssize(batch);
    }
    flush(writer, outcomes);
    return Status{};
  });
  if (!admitted) outcomes.refuse(messages.size(), admitted.error());

  commits_.when_confirmed({epoch, outcomes.end()}, [all = outcomes.take(), done = std::move(done)](
                                                       const Status& confirmed) mutable {
    for (Result<Receipt>& outcome : all) {
      if (!outcome || confirmed) continue;
      if (confirmed.error().cause == Cause::too_late) {
        outcome->is_confirmed = false;
      } else {
        outcome = confirmed.error();
      }
    }
    done(std::move(all));
  });
}

void Sender::flush(Writer& writer, SendOutcomes& outcomes) {
  const Position before = writer.end();
  outcomes.flush(writer);
  if (writer.end() != before) traffic_.add(staged_, writer.now());
  staged_.clear();
}

Status Sender::stage(Writer& writer, Batch batch, SendOutcomes& outcomes) {
  if (Status fits = check_sizes(batch); !fits) return fits;
  const Outgoing& first = batch.front();
  const bool is_retry = first.message.topic.starts_with(retry_prefix);
  if (is_retry) flush(writer, outcomes);  // It may create the dead-letter topic.

  const Result<Destination> to = choose_queue(writer, first, outcomes);
  if (!to) return to.error();
  if (batch.size() > 1) return stage_batch(writer, batch, *to, outcomes);
  Result<Receipt> receipt =
      is_retry ? stage_retry(writer, first, *to) : stage_single(writer, first, *to);
  if (!receipt) return receipt.error();
  outcomes.staged(std::move(*receipt));
  return {};
}

Status Sender::stage_batch(Writer& writer, Batch batch, Destination to, SendOutcomes& outcomes) {
  const std::string_view topic = batch.front().message.topic;
  accepted_.clear();
  for (const Outgoing& outgoing : batch) {
    const SystemProperties properties = SystemProperties::of(outgoing.message.properties);
    const Result<DeliveryMode> mode = read_delivery_mode(properties, levels_, writer.now());
    if (!mode) return mode.error();
    if (mode->due || mode->type == MessageType::transaction || topic.starts_with(retry_prefix)) {
      return Error{Cause::invalid_message,
                   "a batch cannot hold delayed, half or retried messages. Send them one by one."};
    }
    if (Status typed = check_type(topic, to.topic->config, mode->type); !typed) return typed;
    accepted_.push_back({&outgoing.message, properties, *mode});
  }
  for (const auto& [sent, properties, mode] : accepted_) {
    Message message = stamper_(*sent, properties);
    message.topic = topic;
    outcomes.staged(*stage_as(mode, writer, message, to));
  }
  return {};
}

Result<Receipt> Sender::stage_single(Writer& writer, const Outgoing& outgoing, Destination to) {
  const SystemProperties properties = SystemProperties::of(outgoing.message.properties);
  const Result<DeliveryMode> mode = read_delivery_mode(properties, levels_, writer.now());
  if (!mode) return mode.error();
  const Status typed = check_type(outgoing.message.topic, to.topic->config, mode->type);
  if (!typed) return typed.error();
  return stage_as(*mode, writer, stamper_(outgoing.message, properties), to);
}

/// A consumer sends to its own retry topic when sending back has failed, and an orderly one when it
/// gives a message up.
Result<Receipt> Sender::stage_retry(Writer& writer, const Outgoing& outgoing, Destination to) {
  const SystemProperties properties = SystemProperties::of(outgoing.message.properties);
  const Message message = stamper_(outgoing.message, properties);
  const std::string_view name = message.topic.substr(retry_prefix.size());
  const Group* group = writer.state().groups.find(name);
  if (group != nullptr &&
      (message.reconsume_times > outgoing.max_retries.value_or(group->config.max_retries) ||
       QueueLocks::holds_any(writer.state(), group->id, writer.now()))) {
    Message dead = message;
    dead.queue_id = 0;
    if (Status staged = retries_.dead_letter(writer, name, dead); !staged) return staged.error();
    return Receipt{};
  }
  // The other properties are those of the message's first journey.
  const Result<DeliveryMode> mode =
      read_delivery_mode({.delay_level = properties.delay_level}, levels_, writer.now());
  if (!mode) return mode.error();
  return stage_as(*mode, writer, message, to);
}

Result<Receipt> Sender::stage_as(const DeliveryMode& mode, Writer& writer, Message message,
                                 Destination to) {
  constexpr auto body = AppendBuffer::Body::borrowed_until_append;
  Receipt receipt{.queue_id = to.queue_id};
  message.queue_id = to.queue_id;
  message.system_flags &= ~system_flag::transaction_mask;

  if (mode.type == MessageType::transaction) {
    message.system_flags |= system_flag::transaction_prepared;
    if (Status half = transactions_.prepare(writer, message, mode.due); !half) return half.error();
  } else if (mode.due) {
    const Result<DueKey> timer = timers_.start(writer, message, body, *mode.due);
    if (!timer) return timer.error();
    receipt.recall_handle = timers_.recall_handle(message, *timer);
  } else {
    writer.add_message(to.queue(), message, body);
  }
  if (staged_.empty() || staged_.back().topic_id != to.topic->id ||
      staged_.back().type != mode.type) {
    staged_.push_back({message.topic, to.topic->id, mode.type});
  }
  staged_.back().amount.add(message);
  return receipt;
}

Status Sender::check_sizes(Batch batch) const {
  if (batch.size() > max_batch_messages) {
    return fail(Cause::invalid_message, "the batch has more than {} messages. Split it.",
                max_batch_messages);
  }
  const std::size_t max_properties = batch.front().message.topic.starts_with(retry_prefix)
                                         ? max_resent_properties_bytes
                                         : max_sent_properties_bytes;
  std::size_t bytes = 0;
  for (const Outgoing& outgoing : batch) {
    const std::size_t properties = outgoing.message.properties.size();
    bytes += outgoing.message.body.size() + (batch.size() > 1 ? properties : 0);
    if (properties > max_properties) {
      return fail(Cause::invalid_message,
                  "the message has {} bytes of properties. Keep to {}, and move the rest into the "
                  "body.",
                  properties, max_properties);
    }
  }
  if (bytes > max_body_bytes_) {
    return fail(Cause::invalid_message,
                "the {} has {} bytes, and the limit is {}. Send less, or raise max_message_size "
                "under [broker].",
                batch.size() == 1 ? "message" : "batch", bytes, max_body_bytes_);
  }
  return {};
}

Result<Sender::Destination> Sender::choose_queue(Writer& writer, const Outgoing& first,
                                                 SendOutcomes& outcomes) {
  const std::string_view name = first.message.topic;
  const Topic* topic = writer.state().topics.find(name);
  if (topic == nullptr) {
    flush(writer, outcomes);
    const Status created =
        catalog_.create_on_model(writer, name, first.model_topic, first.model_queues);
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
  if (id < 0) {
    const std::string_view group = find_property(first.message.properties, property::message_group);
    id = group.empty() ? static_cast<std::int32_t>(next_free_choice_++ % config.write_queues)
                       : queue_of_message_group(group, config.write_queues);
  }
  return Destination{topic, id};
}

}  // namespace keel::broker
