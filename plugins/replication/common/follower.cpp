#include "common/follower.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <functional>
#include <utility>

#include "common/log_sender.hpp"

namespace keel::replication {
namespace {

/// The first pauses are short, because a replica that has just won an election is about to lead.
constexpr Duration first_redial_pause{5};
constexpr Duration longest_redial_pause{100};
constexpr Duration quiet_time{250};

}  // namespace

Follower::Follower(ReplicaContext& context, LogReceiver& receiver, LeaderAddress leader)
    : context_(context),
      receiver_(receiver),
      leader_(std::move(leader)),
      retry_log_(context.host),
      thread_(std::bind_front(&Follower::run, this)) {}

void Follower::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "keel-follow");
  Duration pause = first_redial_pause;
  for (WakeSignal sleeper; !stop.stop_requested(); sleeper.wait_for(stop, pause)) {
    const Status ended = follow(stop);
    context_.broker.forward_to({});
    pause = std::min(pause * 2, longest_redial_pause);
    if (is_linked_.exchange(false)) context_.role_check.notify();
    if (!ended && !stop.stop_requested()) {
      const std::string line = fmt::format("cannot follow the master at {}: {}",
                                           leader_.address.text(), ended.error().message);
      context_.problem.set(line);
      // A planned change of leader closes and refuses links for a moment, which is no news.
      const Cause cause = ended.error().cause;
      const bool may_be_planned = cause == Cause::io || cause == Cause::forbidden;
      if (!may_be_planned || Clock::now() - healthy_at_ > quiet_time) retry_log_.add(line);
    }
  }
}

Status Follower::follow(const std::stop_token& stop) {
  const Result<ReplicaStatus> own = receiver_.status();
  if (!own) return own.error();
  Result<Socket> socket = Socket::dial(leader_.address);
  if (!socket) return socket.error();
  Link link{std::move(*socket), context_.rules.ack_timeout};
  const std::stop_callback on_stop{stop, [&] { link.hang_up(); }};

  if (Status proved = link.open_as_dialler(context_.link_security, leader_.address.host); !proved)
    return proved;
  if (Status sent_hello = link.send_hello(*own); !sent_hello) return sent_hello;
  const Result<ReplicaStatus> other = link.await_hello();
  if (!other) return other.error();
  if (!other->leads) return send_log_to_master(link);
  if (leader_.epoch && leader_.epoch != other->log.epoch) {
    return link.refuse({Cause::forbidden, fmt::format("epoch {} is not the present one, {}",
                                                      other->log.epoch, *leader_.epoch)});
  }

  context_.broker.forward_to(other->client_address);
  is_linked_.store(true);
  Status ended = receiver_.copy(link, *other, end_of_log);
  if (context_.storage.bounds().end != own->log.end) {
    retry_log_.clear();
    healthy_at_ = Clock::now();
  }
  return ended;
}

/// Sends this log to a restarting master, which copies the records it has lost and then closes the
/// link.
Status Follower::send_log_to_master(Link& link) const {
  const Result<Packet> fetch = link.await(Kind::fetch);
  if (!fetch) return {};
  for (LogSender sender{context_.storage, link, fetch->number};;) {
    if (Status sent = sender.send_next(context_.committed.load()); !sent) return sent;
    if (!sender.listen()) return {};
  }
}

}  // namespace keel::replication
