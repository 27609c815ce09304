#include "broker/metrics/explainer.hpp"

#include <algorithm>
#include <keel/names.hpp>
#include <set>

#include "broker/log/leases.hpp"
#include "broker/log/redriven.hpp"
#include "broker/state/due_times.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/lite_index.hpp"
#include "common/lite_rules.hpp"
#include "common/system_topics.hpp"

namespace keel::broker {
namespace {

std::string_view id_of(const Message& message) {
  return find_property(message.properties, property::unique_key);
}

}  // namespace

Result<std::optional<Explainer::Copy>> Explainer::newest_in(const std::string& topic,
                                                            const Trace& trace, Reach reach) const {
  std::optional<Copy> copy;
  const TopicId topic_id = log_.read()->topics.get(topic).id;
  if (!std::ranges::binary_search(trace.topics, topic_id)) return copy;
  const Status found = messages_.find_stored(
      {.key_hash = key_hash(topic_id, trace.id)},
      [&](const Message& m) {
        if (id_of(m) != trace.id || m.topic != topic) return Visit::proceed;
        copy = {topic, queue_key(topic_id, m.queue_id), m.offset, m.position, m.reconsume_times};
        return Visit::stop;
      },
      reach);
  if (!found) return found.error();
  return copy;
}

Result<std::vector<Explainer::Copy>> Explainer::parked_copies(std::string_view id) const {
  std::map<QueueOffset, Copy> by_place;
  const Status found = messages_.find_stored({.key_hash = key_hash(0, id)}, [&](const Message& m) {
    if (id_of(m) != id) return Visit::proceed;
    by_place[m.offset] = {.topic = std::string{m.topic},
                          .queue = parked_queue,
                          .offset = m.offset,
                          .position = m.position,
                          .retries = m.reconsume_times,
                          .is_half = !find_property(m.properties, property::transactional).empty()};
    return Visit::proceed;
  });
  if (!found) return found.error();

  std::vector<Copy> copies;
  if (by_place.empty()) return copies;
  const TimeMs skew = log_.clock().skew_ms();
  // A snapshot may have moved the message since the search, so its first place counts too.
  const auto mark_pending = [&](ParkedId first_place, QueueOffset place, TimeMs due) {
    auto copy = by_place.find(place);
    if (copy == by_place.end()) copy = by_place.find(first_place);
    if (copy != by_place.end()) {
      copy->second.is_pending = true;
      copy->second.due = due;
    }
    return Visit::proceed;
  };
  log_.for_each_row(&State::timers, [&](const State&, const DueKey& key, Timer timer) {
    return mark_pending(key.parked_id, timer.place, wall_time_of(key.due, skew));
  });
  log_.for_each_row(&State::half_messages,
                    [&](const State&, ParkedId key, const HalfMessage& half) {
                      return mark_pending(key, half.place, 0);
                    });
  for (const bool is_pending : {true, false}) {
    for (const auto& [place, copy] : by_place) {
      if (copy.is_pending == is_pending && !log_.read()->is_orphan(copy.topic, place))
        copies.push_back(copy);
    }
  }
  return copies;
}

/// A delivery comes later in the log than the parked copy, so retention cannot have taken it alone.
Explainer::Explanation Explainer::judge_parked(const Copy& copy) {
  if (copy.is_pending) {
    return {Fate::scheduled, copy.due == 0 ? "its transaction is open" : "it is delayed", copy.due};
  }
  return {Fate::withdrawn,
          copy.is_half ? "its transaction was rolled back, or never decided" : "it was recalled"};
}

bool Explainer::may_have_deleted_copy(const std::string& group, const Copy& copy) const {
  const GroupId id = log_.read()->groups.get(group).id;
  bool may_have = false;
  log_.for_each_row(&State::deleted_topics, [&](const State&, TopicId, const DeletedTopic& topic) {
    may_have = id != 0 && topic.unfinished_by == id && topic.end > copy.position;
    return may_have ? Visit::stop : Visit::proceed;
  });
  return may_have;
}

bool Explainer::may_have_expired_copy(const std::string& group, const Copy& copy,
                                      std::string_view id) const {
  const bool is_in_archive = messages_.queues().is_in_archive(copy.queue, copy.offset);
  for (const std::string& name : {retry_topic(group), dead_letter_topic(group)}) {
    const Topic topic = log_.read()->topics.get(name);
    if (messages_.has_removed_copy(topic.id, id, copy.position)) return true;
    for (std::int32_t queue = 0; is_in_archive && queue < topic.widest; ++queue) {
      if (messages_.bounds(queue_key(topic.id, queue)).start > 0) return true;
    }
  }
  return false;
}

std::vector<std::string> Explainer::groups_of(const std::string& topic) const {
  const std::vector<std::string> stored = inspector_.groups_reading(topic);
  std::set<std::string> groups{stored.begin(), stored.end()};
  std::ranges::move(members_.subscribed_groups(topic), std::inserter(groups, groups.end()));
  if (groups.empty()) groups.emplace();
  return {groups.begin(), groups.end()};
}

Result<bool> Explainer::is_wanted(GroupId group, const SharedFilter& selector,
                                  const Copy& copy) const {
  if (!selector) return true;
  // The scanner sees only what is committed, and the same goes for the group.
  if (copy.offset >= messages_.bounds(copy.queue).end) return true;
  if (const auto compiled = scanner_.await_compiled(selector, false); !compiled) {
    return compiled.error();
  }
  bool is_selected = false;
  ReadBudget budget = ReadBudget::for_reply(1, 0);
  const auto scanned = scanner_.scan({{group, copy.queue}, copy.offset, selector, false, 1}, budget,
                                     [&](const Message&) { return is_selected = true; });
  if (!scanned) return scanned.error();
  return is_selected;
}

Result<Explainer::Explanation> Explainer::judge(std::string_view group, const Copy& copy) const {
  const GroupId id = log_.read()->groups.get(std::string{group}).id;
  if (lite_reading(*log_.read(), id, topic_of(copy.queue)) != LiteReading::none) {
    return judge_in_lite_topic(group, id, copy);
  }
  Result<Explanation> explanation = judge_in_queue(group, copy);
  if (!explanation || (explanation->fate != Fate::waiting && explanation->fate != Fate::retrying))
    return explanation;
  const auto state = log_.read();
  const std::string* name = state->topics.index().find(topic_of(copy.queue));
  if (name == nullptr || queue_id_of(copy.queue) < state->topics.find(*name)->config.read_queues)
    return explanation;
  return Explanation{Fate::waiting, fmt::format("its queue has been removed. Nobody can read it "
                                                "until `keel topic update {}` raises --queues",
                                                *name)};
}

Result<Explainer::Explanation> Explainer::judge_in_lite_topic(std::string_view group, GroupId id,
                                                              Copy copy) const {
  std::string name;
  const Status read = messages_.read_one(copy.queue, copy.offset, [&](const Message& message) {
    name = find_property(message.properties, property::lite_topic);
  });
  if (!read) return read.error();
  if (!is_lite_topic_name(name)) return Explanation{Fate::filtered_out, "it is in no lite topic"};

  bool has_subscriber = false;
  // A reset moves a lite topic that never had a subscriber only through its parent's offsets.
  const bool was_skipped = log_.read()->histories.get({id, copy.queue}).at(copy.offset).reason ==
                           Passage::Reason::skipped;
  {
    const auto state = log_.read();
    const QueueKey queue = find_lite_queue(*state, topic_of(copy.queue), name).value_or(0);
    const std::optional<QueueOffset> offset =
        lite_offset_of(*state, queue, copy.queue, copy.offset);
    if (!offset) {
      return Explanation{Fate::passed,
                         fmt::format("lite topic {} has expired since, or came later", name)};
    }
    has_subscriber = is_wildcard(state->groups.get(std::string{group}).config);
    state->lite_subscriptions.index().for_each(
        name, id, [&](GroupId, const std::string&) { has_subscriber = true; });
    copy.queue = queue;
    copy.offset = *offset;
  }
  Result<Explanation> explanation = judge_in_queue(group, copy);
  if (explanation && explanation->fate == Fate::before_start && was_skipped)
    return Explanation{Fate::skipped, "a reset moved the group past it"};
  if (explanation && explanation->fate == Fate::waiting && !has_subscriber) {
    explanation->detail = fmt::format("no member subscribes to lite topic {}", name);
  }
  return explanation;
}

Result<Explainer::Explanation> Explainer::judge_in_queue(std::string_view group,
                                                         const Copy& copy) const {
  const GroupQueue reader{log_.read()->groups.get(std::string{group}).id, copy.queue};
  const auto lease = [&]() -> std::optional<Lease> {
    const auto state = log_.read();
    const Lease* found = find_lease(*state, {reader, copy.offset});
    return found == nullptr ? std::nullopt : std::optional{*found};
  }();
  if (lease && lease->deliveries > 0) {
    const std::string attempt = fmt::format("delivery {}", lease->deliveries);
    if (lease->visible_at <= host_.now_ms()) {
      return Explanation{
          Fate::retrying,
          attempt + " was not acknowledged, so the next pop takes it, or dead-letters it"};
    }
    return Explanation{Fate::in_flight, attempt + " is not acknowledged yet",
                       log_.clock().to_wall(lease->visible_at)};
  }
  if (lease && lease->is_acknowledged()) {
    return Explanation{Fate::waiting,
                       "it is acknowledged, but comes again if an earlier message of its message "
                       "group does"};
  }
  // A message that its filter has selected is held back only by its order.
  if (lease && lease->verdicts != Verdicts{} &&
      (lease->verdicts.refused != 0 || lease->verdicts.selected == 0)) {
    return Explanation{Fate::waiting, "it is kept for a member whose subscription selects it"};
  }
  if (lease) {
    return Explanation{Fate::waiting, lease->taken_at != 0
                                          ? "it did not reach its consumer, and comes again"
                                          : "behind an earlier message of its message group"};
  }

  const QueueOffset next =
      std::max(progress_.position(group, reader), messages_.bounds(copy.queue).start);
  const std::optional<ConsumerRole> role = members_.any_role(group);
  const bool broadcasts = role && role->broadcasting;
  return copy.offset < next && !broadcasts ? judge_passed(reader, copy)
                                           : judge_ahead(group, reader, copy, next);
}

Result<bool> Explainer::was_wanted(GroupQueue reader, Passage passage, const Copy& copy) const {
  if (passage.filters == 0) return true;
  const auto filters = log_.read()->past_filters.get({topic_reader(reader), passage.filters});
  if (filters.empty())
    return Error{Cause::not_found, "its filter of that time is no longer recorded"};
  for (const FilterExpression& filter : filters) {
    const Result<SharedFilter> selector = filters_.find(filter);
    Result<bool> wanted = selector ? is_wanted(reader.group, *selector, copy) : selector.error();
    if (!wanted || *wanted) return wanted;
  }
  return false;
}

Explainer::Explanation Explainer::judge_passed(GroupQueue reader, const Copy& copy) const {
  using enum Passage::Reason;
  const OffsetHistory history = log_.read()->histories.get(reader);
  const Passage passage = history.at(copy.offset);
  if (passage.reason == skipped)
    return {Fate::skipped, "a reset or a seek moved the group past it"};
  const bool has_started = is_lite_queue(reader.queue)
                               ? log_.read()->offsets.find(reader) != nullptr
                               : log_.read()->next_offset(reader).has_value();
  if (passage.reason == before_start || !has_started) {
    return {Fate::before_start, "the group starts at a later message"};
  }
  if (passage.reason == read) {
    const Result<bool> wanted = was_wanted(reader, passage, copy);
    if (!wanted)
      return {Fate::passed, "the group's offset is past it, but " + wanted.error().message};
    if (!*wanted) return {Fate::filtered_out, "the group's filter did not match it"};
  } else if (!history.ranges.empty() ||
             log_.read()->subscriptions.get(topic_reader(reader)).has_inherited_offsets) {
    return {Fate::passed, "the group's offset is past it, and there is no record of how"};
  }
  return {Fate::consumed, "the group's offset is past it"};
}

Explainer::Explanation Explainer::judge_ahead(std::string_view group, GroupQueue reader,
                                              const Copy& copy, QueueOffset next) const {
  const std::optional<Traffic::LastPull> pull = traffic_.last_pull(reader);
  const bool was_pulled = pull && pull->next > copy.offset;
  const Passage passage = log_.read()->histories.get(reader).at(copy.offset);
  const std::optional<SharedFilter> latest = traffic_.last_filter(reader);
  // Only broadcasting members pull and leave no record.
  const bool is_recorded = passage.reason == Passage::Reason::read;
  const Result<bool> wanted = is_recorded ? was_wanted(reader, passage, copy)
                                          : is_wanted(reader.group, latest.value_or(nullptr), copy);
  if (!wanted) return {Fate::waiting, wanted.error().message};
  if (!*wanted) return {Fate::filtered_out, "the group's latest filter does not match it"};

  const std::optional<ConsumerRole> role = members_.any_role(group);
  if (role && was_pulled && role->broadcasting) {
    if (copy.offset < pull->lowest)
      return {Fate::passed,
              "no member has pulled it since the broker started; each keeps its own offset"};
    return {Fate::consumed, "a member has pulled it; each keeps its own offset"};
  }
  if (role && copy.offset < progress_.pulled_to(group, reader)) {
    return {Fate::in_flight, "it was pulled, and no offset past it is committed yet"};
  }
  const std::string queue = is_lite_queue(copy.queue)
                                ? "its lite topic"
                                : fmt::format("queue {}", queue_id_of(copy.queue));
  return {Fate::waiting,
          fmt::format("{} before it in {}{}", std::max<QueueOffset>(copy.offset - next, 0), queue,
                      role ? "" : "; the group has no members")};
}

Result<Explainer::Explanation> Explainer::judge_dead_letter(const std::string& group,
                                                            const Copy& newest, std::string_view id,
                                                            Reach reach) const {
  const GroupId group_id = log_.read()->groups.get(group).id;
  const TopicId topic = topic_of(newest.queue);
  // A message can die more than once, and is dead for as long as one of its copies is listed.
  bool is_listed = false;
  bool was_discarded = false;
  const auto note = [&](const Message& message) {
    if (id_of(message) != id) return Visit::proceed;
    const GroupQueue reader{group_id, queue_key(topic, message.queue_id)};
    const auto state = log_.read();
    is_listed = !is_redriven(*state, reader, message.offset);
    was_discarded = was_discarded || is_discarded(*state, reader, message.offset);
    return is_listed ? Visit::stop : Visit::proceed;
  };
  const Status found = messages_.find_stored({.key_hash = key_hash(topic, id)}, note, reach);
  if (!found) return found.error();
  if (was_discarded && !is_listed)
    return Explanation{Fate::discarded, "it was a dead letter, and has been discarded"};
  return Explanation{Fate::dead,
                     fmt::format("it is in {}. See `keel dlq list {}`", newest.topic, group)};
}

Result<Explainer::Explanation> Explainer::follow(const std::string& group, const Copy& original,
                                                 const Trace& trace) const {
  if (original.queue == parked_queue) return judge_parked(original);
  if (group.empty()) return Explanation{Fate::waiting, "no group reads this topic"};

  Copy latest = original;
  // Retries and dead letters come later in the log than their message.
  const Reach reach =
      messages_.queues().is_in_archive(original.queue, original.offset) ? Reach::both : Reach::log;
  for (const std::string& topic : {retry_topic(group), dead_letter_topic(group)}) {
    const Result<std::optional<Copy>> copy = newest_in(topic, trace, reach);
    if (!copy) return copy.error();
    if (*copy && (*copy)->position > latest.position) latest = **copy;
  }
  for (const Copy& copy : trace.parked) {
    const bool is_retry = copy.is_pending && copy.topic == retry_topic(group);
    if (is_retry && copy.position > latest.position) latest = copy;
  }

  const std::string retry = fmt::format("retry {}", latest.retries);
  if (latest.queue == parked_queue)
    return Explanation{Fate::retrying, retry + " is due", latest.due};
  if (latest.topic.starts_with(dead_letter_prefix))
    return judge_dead_letter(group, latest, trace.id, reach);
  Result<Explanation> explanation = judge(group, latest);
  if (explanation && explanation->fate == Fate::consumed && may_have_deleted_copy(group, latest)) {
    return Explanation{Fate::passed,
                       "the group's offset is past it, but it may have been among the group's "
                       "retries or dead letters when those were deleted"};
  }
  if (explanation && explanation->fate == Fate::consumed &&
      may_have_expired_copy(group, latest, trace.id)) {
    return Explanation{Fate::passed,
                       "the group's offset is past it, but it may have been among the group's "
                       "retries or dead letters that are no longer kept"};
  }
  if (!explanation || latest.position == original.position) return explanation;
  const Fate fate = explanation->fate;
  const bool is_pending = fate == Fate::waiting || fate == Fate::in_flight;
  return Explanation{is_pending ? Fate::retrying : fate,
                     fmt::format("{}: {}", retry, explanation->detail)};
}

Result<std::vector<Whereabouts>> Explainer::by_id(std::string_view only, std::string_view id) {
  // These are read first, so that a message which is delivered meanwhile is found in its topic.
  Result<std::vector<Copy>> parked = parked_copies(id);
  if (!parked) return parked.error();
  Result<std::vector<TopicId>> holders = messages_.topics_with_key(id);
  if (!holders) return holders.error();
  const Trace trace{id, std::move(*parked), std::move(*holders)};

  std::set<std::string> topics;
  for (const Copy& copy : trace.parked) topics.insert(copy.topic);
  for (const TopicId topic : trace.topics) {
    const auto state = log_.read();
    if (const std::string* name = state->topics.index().find(topic)) topics.insert(*name);
  }
  std::erase_if(topics, [&](std::string_view name) {
    return group_of_topic(name).has_value() || (!only.empty() && name != only);
  });

  // A recent message is explained without the archive, which may be slow or down.
  Result<std::vector<Whereabouts>> recent = find_in(topics, trace, Reach::log);
  if (!recent || !recent->empty() || messages_.archive() == nullptr) return recent;
  return find_in(topics, trace, Reach::archive);
}

Result<std::vector<Whereabouts>> Explainer::find_in(const std::set<std::string>& topics,
                                                    const Trace& trace, Reach reach) const {
  std::vector<Whereabouts> all;
  for (const std::string& topic : topics) {
    Result<std::optional<Copy>> original = newest_in(topic, trace, reach);
    if (!original) return original.error();
    const auto held = std::ranges::find(trace.parked, topic, &Copy::topic);
    if (held != trace.parked.end() && (held->is_pending || !*original)) *original = *held;
    if (!*original) continue;
    for (const std::string& group : groups_of(topic)) {
      const Result<Explanation> explanation = follow(group, **original, trace);
      if (!explanation) return explanation.error();
      all.push_back({std::string{trace.id}, topic, group, explanation->fate, explanation->detail,
                     explanation->until});
    }
  }
  return all;
}

Result<Whereabouts> Explainer::by_offset(std::string_view group, QueueName queue,
                                         QueueOffset offset) {
  const std::optional<QueueKey> key = log_.read()->find_queue(queue);
  if (!key) return no_such_topic(queue.topic);
  std::string id;
  const Status read =
      messages_.read_one(*key, offset, [&](const Message& message) { id = id_of(message); });
  const Result<Explanation> explanation =
      read ? judge(group, {.queue = *key, .offset = offset}) : read.error();
  if (!explanation) return explanation.error();
  return Whereabouts{id,
                     std::string{queue.topic},
                     std::string{group},
                     explanation->fate,
                     explanation->detail,
                     explanation->until};
}

}  // namespace keel::broker
