#include "net/held_requests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace keel::remoting {
namespace {

constexpr std::size_t max_held_bytes = std::size_t{64} << 20;
constexpr std::size_t bytes_per_request = 1'024;
constexpr std::chrono::milliseconds longest_hold = std::chrono::minutes{2};

}  // namespace

Status HeldRequests::add(const WaitPoint& point, std::chrono::milliseconds time, std::size_t bytes,
                         Peer::Attempt attempt) {
  bytes += bytes_per_request;
  if (bytes_ + bytes > max_held_bytes) {
    return Error{Cause::limit_reached,
                 fmt::format("this connection has {} requests waiting already. Spread its queues "
                             "over more consumers.",
                             held_.size())};
  }
  if (memory_.used() + bytes > memory_.most()) {
    return Error{Cause::limit_reached,
                 "too many requests are waiting on this broker. Raise transport.remoting.threads, "
                 "or spread the queues over more brokers."};
  }
  if (Status room = memory_.check_room(bytes, "another waiting request"); !room) return room;
  bytes_ += bytes;
  memory_.charge(bytes);
  const Id id = ++last_id_;
  const auto now = std::chrono::steady_clock::now();
  const auto worker_deadline = now + std::chrono::milliseconds{deferred_read_wait_ms};
  const bool is_long_poll = time.count() > 0;
  Held& held = held_
                   .emplace(id, Held{std::move(attempt), boost::asio::steady_timer{io_}, bytes,
                                     worker_deadline,
                                     is_long_poll ? MayWait::for_messages : MayWait::for_worker})
                   .first->second;
  start_timer(id, held, is_long_poll ? now + std::min(time, longest_hold) : worker_deadline);
  wait(id, held, point);
  return {};
}

void HeldRequests::wait(Id id, Held& held, const WaitPoint& point) {
  held.point = point;
  held.wait = context_.broker->waiting.wait(point, [this, id, round = held.round] {
    peer_.post([this, id, round](Peer&) {
      if (is_in_round(id, round)) retry_when_clear(id);
    });
  });
}

void HeldRequests::start_timer(Id id, Held& held, std::chrono::steady_clock::time_point deadline) {
  held.timer.expires_at(deadline);
  held.timer.async_wait(
      [this, id, alive = peer_.shared_from_this()](const boost::system::error_code& cancelled) {
        if (!cancelled) time_is_up(id);
      });
}

void HeldRequests::time_is_up(Id id) {
  const auto found = held_.find(id);
  if (found == held_.end()) return;
  Held& held = found->second;
  held.may_wait = held.timer.expiry() < held.worker_deadline ? MayWait::for_worker : MayWait::no;
  if (held.may_wait == MayWait::for_worker) start_timer(id, held, held.worker_deadline);
  ++held.round;
  context_.broker->waiting.cancel(held.point, held.wait);
  retry_when_clear(id);
}

void HeldRequests::retry_when_clear(Id id) {
  const auto found = held_.find(id);
  if (found == held_.end()) return;
  const Held& held = found->second;
  // A pop that cannot be answered now must let another member have its turn.
  if (peer_.is_congested()) context_.broker->waiting.cancel(held.point, held.wait);
  peer_.when_clear(std::to_string(id), [this, id, round = held.round](Peer&) {
    if (is_in_round(id, round)) retry(id);
  });
}

bool HeldRequests::is_in_round(Id id, decltype(Held::round) round) const {
  const auto found = held_.find(id);
  return found != held_.end() && found->second.round == round;
}

void HeldRequests::retry(Id id) {
  const auto found = held_.find(id);
  if (found == held_.end()) return;

  Held& held = found->second;
  if (const std::optional<WaitPoint> point = held.attempt(peer_, held.may_wait)) {
    wait(id, held, *point);
  } else {
    bytes_ -= held.bytes;
    memory_.release(held.bytes);
    held_.erase(found);
  }
}

void HeldRequests::clear() {
  for (const auto& [id, held] : held_) context_.broker->waiting.cancel(held.point, held.wait);
  held_.clear();
  memory_.release(std::exchange(bytes_, 0));
}

}  // namespace keel::remoting
