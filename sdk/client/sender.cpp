#include "client/sender.hpp"

#include <fmt/core.h>

#include <keel/message.hpp>
#include <keel/message_group.hpp>
#include <keel/names.hpp>
#include <random>

#include "common/text.hpp"
#include "remoting/requests/producing.hpp"

namespace keel::client {
namespace {

constexpr std::int32_t queues_of_new_topic = 4;
constexpr std::chrono::seconds avoid_period{5};

requests::Send to_request(const Payload& payload, std::string_view group, const Queue& queue) {
  const bool is_batch = payload.kind == Payload::Kind::batch;
  return {
      .code = is_batch ? RequestCode::send_batch : RequestCode::send_v2,
      .producer_group = group,
      .topic = payload.topic,
      .model_topic = auto_create_model,
      .model_queues = queues_of_new_topic,
      .queue_id = queue.id,
      .system_flags = payload.kind == Payload::Kind::half ? system_flag::transaction_prepared : 0,
      .born_time = wall_clock().time_since_epoch().count(),
      .flag = payload.flag,
      .properties = payload.properties,
      .is_batch = is_batch,
      .broker = queue.broker,
      .body = payload.body};
}

Result<std::vector<Receipt>> read_receipts(const Command& reply, const Payload& payload,
                                           Queue queue) {
  const auto stored = remoting::read_reply<requests::Send::Reply>(reply);
  if (!stored) return stored.error();
  queue.id = stored->queue_id;
  QueueOffset offset = stored->offset;
  std::string_view stored_ids = stored->ids;

  std::vector<Receipt> receipts;
  receipts.reserve(payload.ids.size());
  for (const std::string& id : payload.ids) {
    const Result<Position> position = remoting::read_position(take_until(stored_ids, ','));
    if (!position) return position.error();
    receipts.push_back({id, queue, offset++, *position});
  }
  return receipts;
}

/// Nothing if any queue will do.
Result<std::optional<Queue>> pin(const Payload& payload, const QueueSelector& selector,
                                 const std::vector<Queue>& queues) {
  if (!selector && payload.order_key.empty()) return std::optional<Queue>{};
  const std::size_t index =
      selector ? selector(queues)
               : queue_of_message_group(payload.order_key, static_cast<int>(queues.size()));
  if (index < queues.size()) return std::optional{queues[index]};
  return Error{Cause::invalid_argument,
               fmt::format("the selector chose index {}, but topic \"{}\" has {} writable queues",
                           index, payload.topic, queues.size())};
}

}  // namespace

struct Sender::PendingSend {
  Payload payload;
  RoutePtr route;
  Queue queue;
  /// It may go to no other queue.
  bool is_pinned = false;
  std::int32_t retries_left = 0;
  Done done;
};

Sender::Sender(Session& session, Routes& routes, const ProducerOptions& options)
    : session_(session), routes_(routes), options_(options) {}

Result<RoutePtr> Sender::route_for(const std::string& topic) {
  Result<RoutePtr> route = routes_.find(topic);
  if (route || route.error().cause != Cause::no_such_topic) return route;
  const Result<RoutePtr> model = routes_.find(std::string{auto_create_model});
  if (!model) return route;
  std::vector<RoutePart> parts = (*model)->parts;
  for (RoutePart& part : parts)
    part.write_queues = std::min(part.write_queues, queues_of_new_topic);
  return std::make_shared<const Route>(topic, std::move(parts));
}

Status Sender::send(Payload payload, const QueueSelector& selector, Done done) {
  const Result<RoutePtr> route = route_for(payload.topic);
  if (!route) return route.error();
  const std::vector<Queue>& queues = (*route)->writable;
  if (queues.empty()) {
    routes_.renew(payload.topic);
    return Error{Cause::forbidden,
                 fmt::format("topic \"{}\" has no writable queue. Give it queues and write "
                             "permission, or end the drain of its broker group.",
                             payload.topic)};
  }
  const Result<std::optional<Queue>> pinned = pin(payload, selector, queues);
  if (!pinned) return pinned.error();
  const Queue* queue = pinned->has_value() ? &**pinned : next_healthy_queue(**route);

  admit(payload.body.size());
  attempt(std::make_shared<PendingSend>(PendingSend{.payload = std::move(payload),
                                                    .route = *route,
                                                    .queue = *queue,
                                                    .is_pinned = pinned->has_value(),
                                                    .retries_left = options_.retries,
                                                    .done = std::move(done)}));
  return {};
}

void Sender::admit(std::size_t bytes) {
  std::unique_lock lock{mutex_};
  // Only the network thread can make room.
  if (!session_.loop().is_own_thread()) {
    answered_.wait(lock, [&] {
      return unanswered_ == 0 || (unanswered_ < options_.max_unanswered_sends &&
                                  unanswered_bytes_ + bytes <= options_.max_unanswered_bytes);
    });
  }
  ++unanswered_;
  unanswered_bytes_ += bytes;
}

void Sender::flush() {
  std::unique_lock lock{mutex_};
  answered_.wait(lock, [this] { return unanswered_ == 0; });
}

/// If no broker is healthy, the one that failed longest ago. The route has a writable queue.
const Queue* Sender::next_healthy_queue(const Route& route) {
  const std::scoped_lock lock{mutex_};
  const auto [turn, is_first] = turns_.try_emplace(route.topic);
  if (is_first) turn->second = std::random_device{}();

  const Clock::time_point now = Clock::now();
  const Queue* best = nullptr;
  Clock::time_point best_from;
  for (std::size_t left = route.writable.size(); left > 0; --left) {
    const Queue& queue = route.writable[turn->second++ % route.writable.size()];
    const Clock::time_point usable_from = route.address_of(queue.broker, Replica::master)
                                              ? avoided_until_[queue.broker]
                                              : Clock::time_point::max();
    if (usable_from <= now) return &queue;
    if (best == nullptr || usable_from < best_from) {
      best = &queue;
      best_from = usable_from;
    }
  }
  ++turn->second;
  return best;
}

void Sender::attempt(const PendingSendPtr& pending) {
  const Payload& payload = pending->payload;
  const Result<std::string> address =
      pending->route->address_of(pending->queue.broker, Replica::master);
  if (!address) {
    return session_.loop().after(
        {}, [this, pending, address] { retry_or_fail(pending, address.error()); });
  }

  const requests::Send request = to_request(payload, options_.group, pending->queue);
  const auto on_outcome = [this, pending](Result<std::vector<Receipt>> outcome) {
    outcome ? finish(*pending, std::move(outcome)) : retry_or_fail(pending, outcome.error());
  };
  if (payload.kind == Payload::Kind::one_way) {
    return session_.channel_to(*address)->tell(
        request, [on_outcome](const Result<const Command*>& written) {
          written ? on_outcome(std::vector<Receipt>{}) : on_outcome(written.error());
        });
  }
  const auto read = [pending](const Command& reply) {
    return read_receipts(reply, pending->payload, pending->queue);
  };
  session_.ask(*address, request, read, on_outcome);
}

void Sender::retry_or_fail(const PendingSendPtr& pending, const Error& error) {
  if (error.cause == Cause::invalid_message) return finish(*pending, error);
  {
    const std::scoped_lock lock{mutex_};
    avoided_until_[pending->queue.broker] = Clock::now() + avoid_period;
  }
  const std::string& topic = pending->payload.topic;
  if (pending->retries_left-- == 0) {
    routes_.renew(topic);
    return finish(*pending, error);
  }

  const Queue* next = pending->is_pinned ? nullptr : next_healthy_queue(*pending->route);
  if (next != nullptr && next->broker != pending->queue.broker) {
    pending->queue = *next;
    routes_.renew(topic);
    return attempt(pending);
  }
  // There is no other broker group, so look up whether this one has a new master.
  routes_.renew(topic, [this, pending](const Result<RoutePtr>& route) {
    if (route && !(*route)->writable.empty()) pending->route = *route;
    if (!pending->is_pinned) pending->queue = *next_healthy_queue(*pending->route);
    attempt(pending);
  });
}

void Sender::finish(PendingSend& pending, Result<std::vector<Receipt>> outcome) {
  try {
    pending.done(std::move(outcome));
  } catch (...) {
    session_.report_exception("a send's callback");
  }
  const std::scoped_lock lock{mutex_};
  --unanswered_;
  unanswered_bytes_ -= pending.payload.body.size();
  answered_.notify_all();
}

}  // namespace keel::client
