#include "broker/consume/known_readers.hpp"

#include <fmt/format.h>

#include "broker/consume/lost_tails.hpp"
#include "broker/consume/redirects.hpp"
#include "broker/log/subscriptions.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs last_seen_precision_ms = 86'400'000;
constexpr TimeMs reader_lifetime_ms = 30 * last_seen_precision_ms;
constexpr std::size_t max_questions = 262'144;

ReaderName owned(const ReaderNameView& name) {
  return {std::string{name.topic}, std::string{name.group}, std::string{name.client_id}};
}

}  // namespace

std::string connection_name(const IpEndpoint& connection) {
  return fmt::format("{}:{}", connection.ip_bytes(), connection.port);
}

Status KnownReaders::enter(const ReaderNameView& name, GroupQueue reader,
                           const IpEndpoint* connection) {
  if (!log_.is_open()) return {};
  const TopicId topic_id = topic_of(reader.queue);
  const TimeMs now = host_.now_ms();
  bool is_known = false;
  bool is_outdated = false;
  if (const auto state = log_.read(); const KnownReader* known = state->known_readers.find(name)) {
    is_known = true;
    is_outdated = known->topic != topic_id || known->epoch < last_loss(*state) ||
                  queue_id_of(reader.queue) >= known->first_unguarded_queue;
    if (!is_outdated && known->group == reader.group &&
        now - known->last_seen < last_seen_precision_ms) {
      return {};
    }
  }
  const bool may_be_lost =
      !is_known && connection != nullptr && is_suspect(*connection, reader.queue);

  Status written =
      log_.write([&](Writer& writer) { return stage_entry(writer, name, reader, may_be_lost); });
  return is_outdated || may_be_lost ? written : Status{};
}

Status KnownReaders::stage_entry(Writer& writer, const ReaderNameView& name, GroupQueue reader,
                                 bool may_be_lost) const {
  const State& state = writer.state();
  if (!state.has(reader)) return {};
  // Clients choose the names of broadcasting members, so there is no end to them.
  if (!name.client_id.empty() && state.known_readers.find(name) == nullptr) {
    if (Status room = writer.check_memory("record a broadcasting member"); !room) return room;
  }
  const Topic& topic = *state.topics.find(name.topic);
  const Doubts doubts = doubts_about(state, name, topic.id, may_be_lost);
  // That row has to be written while this one still names the earlier topic.
  if (name.client_id.empty() && doubts.is_topic_made_again) stage_subscription(writer, reader);

  const bool doubts_all = doubts.is_topic_made_again || doubts.since < last_loss(state);
  const std::int32_t first = doubts_all ? 0 : doubts.first_unguarded_queue;
  OffsetHolder holder{{}, std::string{name.client_id}};
  for (std::int32_t id = first; id < topic.widest; ++id) {
    holder.reader = {reader.group, queue_key(topic.id, id)};
    const std::optional<Redirect> needed = redirect_for(state, doubts, holder.reader.queue);
    const std::optional<Redirect> earlier = find_redirect(state, holder);
    // One that is still waiting knows better: it may come from a reset since then.
    if (needed && (!earlier || earlier->is_followed)) stage_redirect(writer, holder, needed);
  }
  // A broadcasting member asks the broker for no start, so this also gives it added queues whole.
  const std::int32_t unguarded =
      name.client_id.empty() ? std::max(first, topic.widest) : topic.widest;
  writer.put(state.known_readers, owned(name),
             {reader.group, topic.id, writer.epoch(), writer.now(), unguarded});
  return {};
}

KnownReaders::Doubts KnownReaders::doubts_about(const State& state, const ReaderNameView& name,
                                                TopicId topic, bool may_be_lost) const {
  const KnownReader* known = state.known_readers.find(name);
  if (known == nullptr) {
    const auto before_loss =
        may_be_lost ? epoch_before_recent_loss(state, host_.now_ms()) : std::nullopt;
    return {.since = before_loss.value_or(log_.epoch())};
  }
  return {read_earlier_topic(state, name), known->epoch,
          known->topic == topic ? known->first_unguarded_queue : max_queues_per_topic};
}

std::optional<Redirect> KnownReaders::redirect_for(const State& state, const Doubts& doubts,
                                                   QueueKey queue) const {
  const bool is_all_new =
      doubts.is_topic_made_again || queue_id_of(queue) >= doubts.first_unguarded_queue;
  const std::optional<QueueOffset> end =
      is_all_new ? 0
                 : recovered_end(state, queue, doubts.since, messages_.stored_start(queue),
                                 host_.now_ms());
  if (!end) return std::nullopt;
  return Redirect{.target = *end, .allows_earlier = true, .stale_end = *end};
}

std::optional<Redirect> KnownReaders::unstored_redirect(const ReaderNameView& name,
                                                        GroupQueue reader,
                                                        const IpEndpoint& connection) const {
  const bool may_be_lost = is_suspect(connection, reader.queue);
  const auto state = log_.read();
  return redirect_for(*state, doubts_about(*state, name, topic_of(reader.queue), may_be_lost),
                      reader.queue);
}

void KnownReaders::note_question(const IpEndpoint& connection, QueueName queue) {
  const auto state = log_.read();
  if (state->lost_tails.size() == 0) return;
  const std::optional<QueueKey> key = state->find_queue(queue);
  const std::scoped_lock lock{mutex_};
  if (!epoch_before_recent_loss(*state, host_.now_ms())) {
    questions_.clear();
  } else if (key && questions_.size() < max_questions) {
    questions_.emplace(connection_name(connection), *key);
  }
}

bool KnownReaders::is_suspect(const IpEndpoint& connection, QueueKey queue) const {
  if (!epoch_before_recent_loss(*log_.read(), host_.now_ms())) return false;
  const std::scoped_lock lock{mutex_};
  return !questions_.contains({connection_name(connection), queue});
}

TimeMs KnownReaders::expire(TimeMs now) {
  if (now < next_expiry_ || !log_.is_open()) return never;
  next_expiry_ = now + last_seen_precision_ms;
  const auto is_gone = [now](const KnownReader& known) {
    return now - known.last_seen > reader_lifetime_ms + last_seen_precision_ms;
  };
  std::vector<ReaderName> gone;
  log_.for_each_row(&State::known_readers,
                    [&](const State&, const ReaderName& name, const auto& known) {
                      if (is_gone(known)) gone.push_back(name);
                      return Visit::proceed;
                    });
  for (const ReaderName& name : gone) {
    // What fails is tried again tomorrow.
    std::ignore = log_.write_step([&](Writer& writer) {
      const State& state = writer.state();
      const KnownReader known = state.known_readers.get(name);
      if (!is_gone(known)) return Status{};
      writer.erase(state.known_readers, name);
      const Topic* topic = name.client_id.empty() ? nullptr : state.topics.find(name.topic);
      for (std::int32_t id = 0; topic != nullptr && id < topic->widest; ++id) {
        const OffsetHolder holder{{known.group, queue_key(known.topic, id)}, name.client_id};
        if (find_redirect(state, holder)) stage_redirect(writer, holder, {});
      }
      return Status{};
    });
  }
  return never;
}

Status KnownReaders::adopt_old_readers(Writer& writer) {
  const State& state = writer.state();
  if (state.counters.get(StateCounter::has_reader_rows) != 0) return {};
  std::set<GroupQueue> readers;
  for (const auto& [reader, offset] : state.offsets) {
    if (state.has(reader)) readers.insert(topic_reader(reader));
  }
  for (const GroupQueue reader : readers) {
    const TopicId topic = topic_of(reader.queue);
    const ReaderName name{*state.topics.index().find(topic),
                          *state.groups.index().find(reader.group)};
    // Format 1 noted for each queue up to which loss the group had been sent back.
    Epoch epoch = 0;
    for (const auto& [holder, acknowledged] :
         state.acknowledged_losses.between({{reader.group, queue_key(topic, 0)}}, {reader})) {
      epoch = std::max(epoch, acknowledged);
    }
    // It was not guarded against the losses from before it or its topic was made.
    for (const auto& [key, loss] : state.lost_tails.between({changes_queue}, {changes_queue + 1})) {
      if (reader.group > loss.last_group || topic > loss.last_topic) {
        epoch = std::max(epoch, key.epoch);
      }
    }
    stage_subscription(writer, reader);
    writer.put(state.known_readers, name, {reader.group, topic, epoch, writer.now()});
    if (Status flushed = writer.flush_if_full(); !flushed) return flushed;
  }
  for (const auto& [holder, epoch] : state.acknowledged_losses) {
    writer.erase(state.acknowledged_losses, holder);
  }
  writer.add_to(StateCounter::has_reader_rows, 1);
  return {};
}

}  // namespace keel::broker
