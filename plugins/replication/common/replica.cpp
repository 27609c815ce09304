#include "common/replica.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace keel::replication {

Replica::Replica(Host host, const ReplicationContext& context, Leaders leaders, bool is_synchronous,
                 std::optional<std::int64_t> slave_id)
    : context_{.host = host,
               .storage = context.storage,
               .broker = context.broker,
               .group = context.cluster + '/' + context.name,
               .self = {static_cast<std::uint32_t>(host.number("id")),
                        context.storage.traits().identity},
               .rules = {is_synchronous, static_cast<std::size_t>(host.number("min_replicas")),
                         Duration{host.number("ack_timeout")}},
               .leaders = leaders,
               .link_security = LinkSecurity{context}},
      needs_sync_(context.storage.traits().needs_sync),
      receiver_(context_, slave_id),
      retry_log_(host) {}

Status Replica::open() {
  if (Status opened = receiver_.open(); !opened) return opened;
  const Result<Memo> memo = context_.memo();
  if (!memo) return memo.error();
  // With no history, it was standalone, and had committed whatever it stored.
  const Position marked =
      memo->history.lineage == 0 && receiver_.is_whole() ? end_of_log : memo->committed;
  context_.committed.store(std::min(marked, context_.storage.bounds().end));
  context_.broker.committed(context_.committed.load());
  receiver_.serve_reads();
  return {};
}

Result<Address> Replica::listen(const Address& address, PeerHandler peer_handler) {
  Result<Socket> socket = Socket::listen(address);
  if (!socket) {
    return Error{socket.error().cause,
                 fmt::format("cannot listen for replicas on {}: {}. Set listen to a free address "
                             "of this machine.",
                             address.text(), socket.error().message)};
  }
  Address bound = socket->local_address();
  peer_handler_ = std::move(peer_handler);
  listener_.emplace(std::move(*socket), context_.rules.ack_timeout,
                    std::bind_front(&Replica::handle_link, this));
  return bound;
}

void Replica::handle_link(Link& link) {
  if (const Status opened = link.open_as_listener(context_.link_security); !opened) {
    if (opened.error().cause == Cause::forbidden)
      retry_log_.add("cannot link with a replica that dials this one: " + opened.error().message);
    return;
  }
  const Result<ReplicaStatus> other = link.await_hello();
  if (!other) return;
  const std::shared_ptr<Leader> leading = leader();
  Status ended;
  if (other->group != context_.group) {
    ended = link.refuse(
        {Cause::forbidden, fmt::format("\"{:.300}\" is not a replica of \"{}\". Give both the same "
                                       "cluster and name under [broker], or correct the address.",
                                       other->group, context_.group)});
  } else if (leading) {
    ended = leading->serve(link, other->member);
  } else if (peer_handler_) {
    ended = peer_handler_(link, *other);
  } else {
    link.refuse({Cause::unavailable, "this replica does not lead"});
  }
  if (!ended) {
    retry_log_.add(
        fmt::format("the link to replica {} ended: {}", other->member.id, ended.error().message));
  }
}

bool Replica::is_unbroken(const Memo& memo) const {
  return memo.in_sync.empty() ? !context_.storage.traits().tail_may_be_lost
                              : has_store(memo.in_sync, context_.self.store);
}

Status Replica::lead(Epoch epoch, Members in_sync, bool follows_loss, std::optional<Epoch> rank) {
  stand_by();
  retry_log_.clear();
  if (Status filled = receiver_.end_filling(); !filled) return filled;
  Result<Memo> memo = context_.memo();
  if (!memo) return memo.error();
  memo->history.open(epoch, context_.storage.bounds(), follows_loss);
  memo->in_sync = std::move(in_sync);
  memo->committed = context_.rules.is_synchronous ? context_.committed.load() : end_of_log;

  if (context_.rules.is_synchronous && context_.rules.min_replicas > 1) {
    context_.broker.admit(Leader::admission(Health::too_few_replicas, context_.rules));
  }
  Status led = context_.broker.lead(
      {epoch, memo->encode(), follows_loss, rank, rank ? memo->history.lineage : 0});
  // Sync the term's first append before any follower sees it. If a power cut lost it here, the
  // epoch could be used twice.
  const Position opened = context_.storage.bounds().end;
  if (led) led = context_.sync(opened);
  if (led) led = receiver_.forget_following();
  if (!led) {
    receiver_.serve_reads();
    context_.broker.admit({});
    return led;
  }
  raise_to(context_.stored, opened);

  context_.host.info(fmt::format("leading in epoch {}, with these replicas in sync: {}", epoch,
                                 list_ids(memo->in_sync)));
  const auto leading = std::make_shared<Leader>(context_, std::move(*memo), opened);
  {
    const std::scoped_lock lock{mutex_};
    leader_ = leading;
  }
  leading->update_commit();
  context_.has_caught_up.store(true);
  return {};
}

void Replica::finish_writing() {
  const std::shared_ptr<Leader> leading = leader();
  // The requests that wait for the followers are answered first, since the next step fails them.
  leading->drain();
  leading->mark_commits();
  receiver_.serve_reads();
  leading->drain();
}

Status Replica::undo_term() {
  const std::shared_ptr<Leader> leading = leader();
  stand_by();
  const Result<Memo> memo = context_.memo();
  if (!memo) return memo.error();
  if (leading->has_committed()) return Error{Cause::too_late, "its term has committed records"};
  Status cut = context_.broker.truncate(memo->history.terms.back().start);
  context_.stored.store(std::min(context_.stored.load(), context_.storage.bounds().end));
  context_.has_caught_up.store(false);
  receiver_.serve_reads();
  return cut;
}

void Replica::follow(const LeaderAddress& target) {
  if (follower_ && follower_->leader() == target) return;
  stand_by();
  follower_.emplace(context_, receiver_, target);
}

void Replica::stand_by() {
  follower_.reset();
  context_.problem.set({});
  const std::shared_ptr<Leader> leading = leader();
  if (!leading) return;
  receiver_.serve_reads();
  leading->end();
  context_.broker.admit({});
  context_.host.info("no longer leading");
  const std::scoped_lock lock{mutex_};
  leader_.reset();
}

void Replica::close() {
  if (const std::shared_ptr<Leader> leading = leader()) {
    leading->mark_commits();
    context_.broker.follow(std::nullopt);
    leading->drain();
  }
  stand_by();
  listener_.reset();
}

std::shared_ptr<Leader> Replica::leader() const {
  const std::scoped_lock lock{mutex_};
  return leader_;
}

ReplicaState Replica::state() const {
  const std::shared_ptr<Leader> leading = leader();
  return {.id = context_.self.id,
          .has_caught_up = context_.has_caught_up.load(),
          .min_replicas = context_.rules.is_synchronous ? context_.rules.min_replicas : 1,
          .followers = leading ? leading->followers() : std::vector<FollowerState>{},
          .problem = context_.problem.get()};
}

void Replica::stored(Position end) {
  raise_to(context_.stored, end);
  if (const std::shared_ptr<Leader> leading = leader()) {
    leading->update_commit();
  } else if (needs_sync_) {
    receiver_.wake();
  }
}

void Replica::appended() const {
  if (const std::shared_ptr<Leader> leading = leader()) leading->wake_followers();
}

}  // namespace keel::replication
