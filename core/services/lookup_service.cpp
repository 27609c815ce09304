#include "services/lookup_service.hpp"

#include "common/system_topics.hpp"

namespace keel::services {

void LookupService::read(const Caller& caller, QueueName queue, QueueOffset from,
                         std::int32_t count, Done<Result<QueueStretch>> done) {
  on_worker(check(caller, Action::consume, queue.topic), done,
            [this, owned = OwnedQueue{queue}, from, count] {
              return broker.finding.read(owned.view(), from, count);
            });
}

void LookupService::by_key(const Caller& caller, const KeyQuery& query,
                           Done<Result<std::vector<OwnedMessage>>> done) {
  on_worker(check(caller, Action::consume, query.topic, {}, subscribe_or_get), done,
            [this, query, topic = std::string{query.topic},
             key = std::string{query.key}]() -> Result<std::vector<OwnedMessage>> {
              KeyQuery owned = query;
              owned.topic = topic;
              owned.key = key;
              std::vector<OwnedMessage> all;
              const Status found = broker.finding.by_key(
                  owned, [&](const Message& message) { all.emplace_back(message); });
              if (!found) return found.error();
              return all;
            });
}

void LookupService::by_position(const Caller& caller, Position position,
                                Done<Result<OwnedMessage>> done) {
  on_worker(check(caller, Action::connect), done, [this, caller, position] {
    Result<OwnedMessage> outcome = Error{};
    const Status found = broker.finding.by_position(position, [&](const Message& message) {
      outcome = if_allowed(check(caller, Action::consume, message.topic, {}, subscribe_or_get),
                           [&] { return OwnedMessage{message}; });
    });
    if (!found) outcome = found.error();
    return outcome;
  });
}

void LookupService::list_by_key(const Caller& caller, const KeyListing& listing,
                                Done<Result<ListingPart>> done) {
  const Status allowed = listing.topic.empty()
                             ? check(caller, Action::connect)
                             : check(caller, Action::consume, listing.topic, {}, subscribe_or_get);
  on_worker(allowed, done, [this, caller, listing] {
    return broker.key_lister.list(listing, [&](std::string_view topic) {
      return may(caller, Action::consume, topic, {}, subscribe_or_get).ok();
    });
  });
}

void LookupService::list_topic(const Caller& caller, const TopicListing& listing,
                               Done<Result<ListingPart>> done) {
  const Name group = listing.only_dead_letters ? group_of_topic(listing.topic) : Name{};
  on_worker(check(caller, Action::consume, listing.topic, group), done,
            [this, listing] { return broker.topic_lister.list(listing); });
}

void LookupService::by_id(const Caller& caller, std::string_view topic, std::string_view id,
                          Answer done) {
  on_worker(check(caller, Action::observe, topic.empty() ? Name{} : topic), done,
            [this, topic = std::string{topic}, id = std::string{id}] {
              return broker.explaining.by_id(topic, id);
            });
}

void LookupService::by_offset(const Caller& caller, std::string_view group, QueueName queue,
                              QueueOffset offset, Answer done) {
  on_worker(check(caller, Action::observe, queue.topic), done,
            [this, group = std::string{group}, owned = OwnedQueue{queue},
             offset]() -> Result<std::vector<Whereabouts>> {
              const Result<Whereabouts> one =
                  broker.explaining.by_offset(group, owned.view(), offset);
              if (!one) return one.error();
              return std::vector{*one};
            });
}

}  // namespace keel::services
