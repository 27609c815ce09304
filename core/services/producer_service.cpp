#include "services/producer_service.hpp"

#include <algorithm>
#include <forward_list>
#include <keel/names.hpp>

#include "broker/state/edited_properties.hpp"
#include "common/client_ids.hpp"
#include "common/partial_batch.hpp"
#include "common/text.hpp"

namespace keel::services {
namespace {

/// Names them for the audit log.
std::string dead_letters_subject(const RedriveRequest& request) {
  return fmt::format(
      "{}: queue={} from={} end={}{}", request.group, request.queue_id, request.from, request.end,
      request.chosen.empty() ? "" : fmt::format(" chosen={}", request.chosen.size()));
}

/// A copy of messages in which each request names the user of the client that awaits its reply. The
/// replier copies that property, so the reply finds that user's client through any broker.
class OwnedRequests {
 public:
  OwnedRequests(const Guard& guard, std::span<const Outgoing> messages) {
    for (std::size_t i = 0; i < messages.size(); ++i) {
      const std::string id = reply_address(guard, messages[i]);
      if (id.empty()) continue;
      if (copies_.empty()) copies_.assign(messages.begin(), messages.end());
      std::string_view& properties = copies_[i].message.properties;
      properties = properties_.emplace_front(properties, reply_to).add(reply_to, id).text();
    }
  }

  /// Empty if there was no request.
  std::span<const Outgoing> messages() const { return copies_; }

 private:
  static constexpr std::string_view reply_to = "REPLY_TO_CLIENT";

  /// Empty if the message can stay as it is.
  static std::string reply_address(const Guard& guard, const Outgoing& outgoing) {
    const std::string_view properties = outgoing.message.properties;
    if (properties.find(reply_to) == std::string_view::npos || outgoing.caller == nullptr)
      return {};
    const std::string_view id = find_property(properties, reply_to);
    // A reply, or a request that is sent on, names its user already.
    if (id.find('/') != std::string_view::npos && id != outgoing.caller->client_id) return {};
    std::string_view user = client_id_owner(guard, *outgoing.caller);
    if (user.empty()) take_until(user = outgoing.forwarded_for, ' ');
    return owned_client_id(user, id);
  }

  std::vector<Outgoing> copies_;
  std::forward_list<keel::broker::EditedProperties> properties_;
};

}  // namespace

void ProducerService::send(std::span<const Outgoing> messages, SendDone done) {
  if (!users.has_users()) return intercept_and_store(messages, std::move(done));
  const OwnedRequests requests{users, messages};
  if (!requests.messages().empty()) messages = requests.messages();
  std::vector<Status> checks = check_sends(messages);
  if (std::ranges::all_of(checks, &Status::ok))
    return intercept_and_store(messages, std::move(done));

  const std::vector<Outgoing> allowed = only_allowed(messages, checks);
  if (allowed.empty()) return done(with_refusals<Receipt>({}, checks));
  intercept_and_store(allowed, [checks = std::move(checks),
                                done = std::move(done)](std::vector<Result<Receipt>> receipts) {
    done(with_refusals(std::move(receipts), checks));
  });
}

void ProducerService::intercept_and_store(std::span<const Outgoing> messages, SendDone done) {
  if (keel::broker::LostAnswers& lost = broker.test_controls.lost_answers; lost.is_on()) {
    done = lost.wrap(messages, std::move(done));
  }
  if (broker.interceptors.is_empty()) return broker.producing.send(messages, std::move(done));
  // A single message needs no allocation.
  keel::broker::SendOrigin single;
  std::vector<keel::broker::SendOrigin> several(messages.size() == 1 ? 0 : messages.size());
  const std::span origins = messages.size() == 1 ? std::span{&single, 1} : std::span{several};
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const Caller* caller = messages[i].caller;
    if (caller == nullptr) continue;
    origins[i] = {users.name_of(*caller), &caller->address};
    std::string_view forwarded = messages[i].forwarded_for;
    if (forwarded.empty() || (users.has_users() && caller->user != users.node().user)) continue;
    origins[i].forwarded_address = take_until(forwarded, ' ');
    origins[i].user = forwarded;
  }
  broker.interceptors.send(messages, origins, std::move(done));
}

std::vector<Status> ProducerService::check_sends(std::span<const Outgoing> messages) const {
  std::vector<Status> checks;
  checks.reserve(messages.size());
  while (checks.size() < messages.size()) {
    // A batch is stored or refused whole.
    std::size_t end = checks.size();
    Status allowed;
    do {
      if (allowed)
        allowed = check(messages[end].caller, Action::publish, messages[end].message.topic);
    } while (++end < messages.size() && messages[end].continues_batch);
    checks.resize(end, allowed);
  }
  return checks;
}

std::size_t ProducerService::max_body_bytes() const { return broker.producing.max_body_bytes(); }

void ProducerService::recall(const Caller& caller, std::string_view topic, std::string_view handle,
                             Done<Result<std::string>> done) {
  confirmed_on_worker(check(caller, Action::publish, topic), done,
                      [this, topic = std::string{topic}, handle = std::string{handle}] {
                        return broker.recalling.recall(topic, handle);
                      });
}

void ProducerService::decide(const Caller& caller, const TransactionId& id, Decision decision,
                             Done<Status> done) {
  const Status allowed = check(caller, Action::connect);
  const auto decide = [this, caller, id, decision, group = std::string{id.producer_group},
                       topic = std::string{id.topic}] {
    if (Status owned = check_transaction(caller, id.offset); !owned) return owned;
    return broker.transacting.decide({group, id.offset, id.position, topic}, decision);
  };
  // Nearly every decision follows its send at once. It then needs no hop, and keeps its order.
  if (allowed && broker.transacting.is_in_memory(id))
    return confirmed(allowed, std::move(done), decide);
  confirmed_on_worker(allowed, done, decide);
}

// Whatever topic the request names, the right that counts is that on the half message's own.
Status ProducerService::check_transaction(const Caller& caller, QueueOffset offset) const {
  if (!users.has_users()) return {};
  const Result<std::string> topic = broker.transacting.topic_of({.offset = offset});
  return topic ? check(caller, Action::publish, *topic) : topic.error();
}

void ProducerService::retry(const Caller& caller, const RetryRequest& request, Done<Status> done) {
  const auto work = [this, caller, request, done, group = std::string{request.group},
                     origin_id = std::string{request.origin_id},
                     topic = std::string{request.topic}] {
    if (Status allowed = check_message(caller, request.position); !allowed)
      return done(std::move(allowed));
    RetryRequest owned = request;
    owned.group = group;
    owned.origin_id = origin_id;
    owned.topic = topic;
    broker.retrying.retry(owned, done);
  };
  Status started = check(caller, Action::consume, {}, request.group);
  if (started) started = broker.workers.run(work);
  if (!started) done(std::move(started));
}

// Whatever topic the request names, the right that counts is that on the message's own.
Status ProducerService::check_message(const Caller& caller, Position position) const {
  Status allowed;
  if (!users.has_users()) return allowed;
  const Status found = broker.finding.by_position(position, [&](const Message& message) {
    allowed = check(caller, Action::consume, message.topic);
  });
  if (!found && broker.retrying.was_removed(position)) return allowed;
  return found ? allowed : Error{Cause::internal, found.error().message};
}

void ProducerService::redrive(const Caller& caller, const RedriveRequest& request,
                              Done<Result<RedriveResult>> done) {
  done = audited(caller, "redrive dead letters",
                 fmt::format("{} to_topic={}", dead_letters_subject(request), request.to_topic),
                 std::move(done));
  const Status allowed =
      may(caller, Action::consume, dead_letter_topic(request.group), request.group);
  confirmed_on_worker(allowed, done, [this, caller, request, group = std::string{request.group}] {
    RedriveRequest owned = request;
    owned.group = group;
    // With neither users nor interceptors, any client could send the same to the topic itself.
    using Trust = keel::broker::Redriver::Trust;
    const bool is_open = !users.has_users() && broker.interceptors.is_empty();
    return broker.redriving.redrive(
        owned, [&](std::string_view topic) { return may(caller, Action::publish, topic); },
        is_open ? Trust::any_client : Trust::only_the_broker);
  });
}

void ProducerService::redriven(const Caller& caller, std::string_view group, std::int32_t queue_id,
                               Done<Result<std::vector<RedrivenRange>>> done) {
  on_worker(check(caller, Action::consume, dead_letter_topic(group), group), done,
            [this, group = std::string{group}, queue_id] {
              return broker.redriving.redriven(group, queue_id);
            });
}

void ProducerService::discard(const Caller& caller, const RedriveRequest& request,
                              Done<Result<DiscardResult>> done) {
  done = audited(caller, "discard dead letters", dead_letters_subject(request), std::move(done));
  confirmed_on_worker(may(caller, Action::manage, {}, request.group), done,
                      [this, request, group = std::string{request.group}] {
                        RedriveRequest owned = request;
                        owned.group = group;
                        return broker.redriving.discard(owned);
                      });
}

std::span<const TimeMs> ProducerService::delay_levels_ms() const {
  return broker.retrying.delay_levels_ms();
}

}  // namespace keel::services
