#include "broker/consume/key_lister.hpp"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <keel/names.hpp>

#include "broker/consume/listing_builder.hpp"
#include "broker/state/due_times.hpp"
#include "broker/state/message_keys.hpp"

namespace keel::broker {
namespace {

/// Says where a message with the key is. It is read again only if it is listed.
struct KeyHit {
  Position position = 0;
  QueueKey queue = 0;
  QueueOffset offset = 0;
  TimeMs store_time = 0;
  std::optional<PendingKind> pending = {};
  TimeMs due_at = 0;
};

using KeyHits = std::vector<KeyHit>;

/// Sorts the hits, and keeps the first `most`.
void keep_first_hits(KeyHits& hits, bool newest_first, std::size_t most) {
  std::ranges::sort(hits, [&](const KeyHit& a, const KeyHit& b) {
    return newest_first ? a.position > b.position : a.position < b.position;
  });
  hits.resize(std::min(hits.size(), most));
}

/// The searches of one step. Each range of positions goes from `low` up to `high`.
struct KeyHitSearch {
  bool matches(const Message& message) const {
    const MessageKeys keys = MessageKeys::of(message);
    return listing.unique_key_only ? keys.unique_key == listing.key : keys.has(listing.key);
  }

  bool is_searched(std::string_view topic) const {
    return (listing.topic.empty() ? !is_hidden_topic(topic) : topic == listing.topic) &&
           may_read(topic);
  }

  Status choose_topics() {
    const Result<std::vector<TopicId>> candidates =
        listing.topic.empty() ? messages.topics_with_key(word)
                              : std::vector{log.read()->topics.get(listing.topic).id};
    if (!candidates) return candidates.error();
    for (const TopicId topic : *candidates) {
      const std::string name = name_of(topic);
      if (!name.empty() && is_searched(name)) topics.push_back(topic);
    }
    return {};
  }

  std::string name_of(TopicId topic) const {
    const auto state = log.read();
    const std::string* name = state->topics.index().find(topic);
    return name == nullptr ? "" : *name;
  }

  Result<KeyHits> newest(Position low, Position high, std::size_t most, Reach reach) const {
    KeyHits hits;
    for (const TopicId topic : topics) {
      const std::size_t full = hits.size() + most;
      const auto note = [&](const Message& message) {
        if (message.position < low) return Visit::stop;
        if (!matches(message)) return Visit::proceed;
        hits.push_back({message.position, queue_key(topic, message.queue_id), message.offset,
                        message.store_time});
        return hits.size() < full ? Visit::proceed : Visit::stop;
      };
      const Status searched =
          messages.find({.key_hash = key_hash(topic, word), .before = high}, note, reach);
      if (!searched) return searched.error();
      if (hits.size() <= most) continue;
      keep_first_hits(hits, true, most);
      low = hits.back().position;
    }
    keep_first_hits(hits, true, most);
    return hits;
  }

  /// The index is read newest first. So this halves a range until it can read all of its hits, and
  /// doubles the next one. The cost of a step then hardly depends on how many hits lie beyond it.
  Result<KeyHits> oldest(Position low, Position high, std::size_t most, Reach reach) const {
    const std::size_t too_many = 2 * most;
    KeyHits hits;
    for (Position end = high; low < high && hits.size() < most;) {
      const Result<KeyHits> found = newest(low, end, too_many, reach);
      if (!found) return found;
      if (found->size() == too_many) {
        end = low + ((found->back().position - low) / 2) + 1;
        continue;
      }
      hits.insert(hits.end(), found->begin(), found->end());
      const Position width = end - low;
      low = end;
      end += std::min(2 * width, high - end);
    }
    return hits;
  }

  /// All that wait for a timer or a transaction. Each has the position at which it was first
  /// parked, so it keeps its place in the list when a snapshot moves it.
  Result<KeyHits> pending() const {
    KeyHits hits;
    if (const auto state = log.read(); state->timers.size() + state->half_messages.size() == 0)
      return hits;
    absl::btree_map<QueueOffset, std::pair<KeyHit, TopicId>> by_place;
    const auto note = [&](const Message& message) {
      if (!matches(message) || !is_searched(message.topic)) return Visit::proceed;
      by_place[message.offset] = {
          {message.position, parked_queue, message.offset, message.store_time},
          log.read()->topics.get(std::string{message.topic}).id};
      return Visit::proceed;
    };
    const Status searched = messages.find_stored({.key_hash = key_hash(0, word)}, note, Reach::log);
    if (!searched) return searched.error();
    if (by_place.empty()) return hits;

    const auto add = [&](const State& state, ParkedId id, QueueOffset place, PendingKind kind,
                         TimeMs due_at) {
      // A snapshot may have moved the message since the search, so its first place counts too.
      auto found = by_place.find(place);
      if (found == by_place.end()) found = by_place.find(id);
      if (found == by_place.end()) return Visit::proceed;
      const auto& [hit, topic] = found->second;
      const std::string* name = state.topics.index().find(topic);
      if (name != nullptr && !state.is_orphan(*name, id))
        hits.push_back({hit.position, parked_queue, place, hit.store_time, kind, due_at});
      return Visit::proceed;
    };
    const TimeMs skew = log.clock().skew_ms();
    log.for_each_row(&State::timers, [&](const State& state, DueKey key, const Timer& timer) {
      return add(state, key.parked_id, timer.place, PendingKind::timer,
                 wall_time_of(key.due, skew));
    });
    log.for_each_row(&State::half_messages,
                     [&](const State& state, ParkedId id, const HalfMessage& half) {
                       return add(state, id, half.place, PendingKind::transaction, 0);
                     });
    return hits;
  }

  /// The next `most` hits of the list, in its order.
  Result<KeyHits> next_hits(std::size_t most) {
    const ListingStep& step = listing.step;
    // These are read first, so that a message which is delivered meanwhile is found in its topic.
    Result<KeyHits> hits = pending();
    if (!hits) return hits;
    committed = messages.committed_end();
    if (const Status chosen = choose_topics(); !chosen) return chosen.error();
    const Position low = step.newest_first ? 0 : step.mark.value_or(0);
    const Position high =
        step.newest_first ? std::min(step.mark.value_or(committed), committed) : committed;
    std::erase_if(*hits,
                  [&](const KeyHit& hit) { return hit.position < low || hit.position >= high; });

    const auto delivered = [&](Reach reach) {
      return step.newest_first ? newest(low, high, most, reach) : oldest(low, high, most, reach);
    };
    // An id names one message, so finding a recent one does not depend on the archive.
    Result<KeyHits> found = delivered(listing.unique_key_only ? Reach::log : Reach::both);
    if (found && listing.unique_key_only && found->empty() && hits->empty())
      found = delivered(Reach::archive);
    if (!found) return found;
    hits->insert(hits->end(), found->begin(), found->end());
    keep_first_hits(*hits, step.newest_first, most);
    return hits;
  }

  const BrokerLog& log;
  const MessageReader& messages;
  const KeyListing& listing;
  KeyLister::MayRead may_read;
  /// The index has the words of a key with spaces one by one.
  std::string_view word = std::string_view{listing.key}.substr(
      0, listing.unique_key_only ? std::string::npos : listing.key.find(' '));
  std::vector<TopicId> topics = {};
  Position committed = 0;
};

}  // namespace

Result<ListingPart> KeyLister::list(const KeyListing& listing, MayRead may_read) const {
  const ListingStep& step = listing.step;
  if (const Status valid = check_step(step); !valid) return valid.error();
  KeyHitSearch search{log_, messages_, listing, may_read};
  const Result<KeyHits> hits = search.next_hits(static_cast<std::size_t>(step.count) + 1);
  if (!hits) return hits.error();

  ListingBuilder builder{step};
  ListingPart part{.next =
                       step.newest_first ? 0 : std::max(search.committed, step.mark.value_or(0))};
  for (const KeyHit& hit : *hits) {
    // The last hit was only looked for to tell whether more follow.
    bool fits = !builder.is_full() && &hit - hits->data() < step.count;
    const auto add = [&](const Message& message) {
      fits = builder.add(message, hit.pending, hit.due_at);
    };
    const Status read = fits ? messages_.read_one(hit.queue, hit.offset, add) : Status{};
    // Retention may have taken it since the search.
    if (!read && read.error().cause != Cause::not_found) return read.error();
    if (fits) continue;
    part = {.next = hit.position + (step.newest_first ? 1 : 0),
            .has_more = true,
            .reached = hit.store_time};
    break;
  }
  part.messages = builder.take();
  return part;
}

}  // namespace keel::broker
