#include "common/replica.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace keel::replication {

Replica::Replica(Host host, const ReplicationContext& context, bool is_synchronous,
                 std::optional<std::int64_t> slave_id)
    : site_{.host = host,
            .storage = context.storage,
            .broker = context.broker,
            .group = context.cluster + '/' + context.name,
            .self = {static_cast<std::uint32_t>(host.number("id")),
                     context.storage.traits().identity},
            .rules = {is_synchronous, static_cast<std::size_t>(host.number("min_replicas")),
                      Duration{host.number("ack_timeout")}},
            .secret = context.secret},
      needs_sync_(context.storage.traits().needs_sync),
      copier_(site_, slave_id),
      complaints_(host) {}

Status Replica::open() {
  if (Status opened = copier_.open(); !opened) return opened;
  const Result<Memo> memo = site_.memo();
  if (!memo) return memo.error();
  // With no history, it was standalone, and had committed whatever it stored.
  const Position marked =
      memo->history.lineage == 0 && copier_.is_whole() ? end_of_log : memo->committed;
  site_.committed.store(std::min(marked, site_.storage.bounds().end));
  site_.broker.committed(site_.committed.load());
  copier_.serve_reads();
  return {};
}

Result<Address> Replica::listen(const Address& address, Meeting meeting) {
  Result<Socket> socket = Socket::listen(address);
  if (!socket) {
    return Error{socket.error().cause,
                 fmt::format("cannot listen for replicas on {}: {}. Set listen to a free address "
                             "of this machine.",
                             address.text(), socket.error().message)};
  }
  Address bound = socket->local_address();
  meeting_ = std::move(meeting);
  door_.emplace(std::move(*socket), site_.rules.ack_timeout,
                std::bind_front(&Replica::welcome, this));
  return bound;
}

void Replica::welcome(Link& link) {
  if (!link.exchange_proofs(site_.secret, /*has_dialled=*/false)) return;
  const Result<Standing> other = link.await_greeting();
  if (!other) return;
  const std::shared_ptr<Leader> leading = leader();
  Status ended;
  if (other->group != site_.group) {
    ended = link.refuse(
        {Cause::forbidden, fmt::format("\"{:.300}\" is not a replica of \"{}\". Give both the same "
                                       "cluster and name under [broker], or correct the address.",
                                       other->group, site_.group)});
  } else if (leading) {
    ended = leading->serve(link, other->member);
  } else if (meeting_) {
    ended = meeting_(link, *other);
  } else {
    link.refuse({Cause::unavailable, "this replica does not lead"});
  }
  if (!ended) {
    complaints_.add(
        fmt::format("the link to replica {} ended: {}", other->member.id, ended.error().message));
  }
}

bool Replica::is_unbroken(const Memo& memo) const {
  return memo.in_sync.empty() ? !site_.storage.traits().tail_may_be_lost
                              : has_store(memo.in_sync, site_.self.store);
}

Status Replica::lead(Epoch epoch, Members in_sync, bool follows_loss) {
  stand_by();
  if (Status filled = copier_.end_filling(); !filled) return filled;
  Result<Memo> memo = site_.memo();
  if (!memo) return memo.error();
  memo->history.open(epoch, site_.storage.bounds(), follows_loss);
  memo->in_sync = std::move(in_sync);
  memo->committed = site_.rules.is_synchronous ? site_.committed.load() : end_of_log;

  if (site_.rules.is_synchronous && site_.rules.min_replicas > 1) {
    site_.broker.admit(Leader::admission(Health::too_few_replicas, site_.rules));
  }
  Status led = site_.broker.lead({epoch, memo->encode(), follows_loss});
  // If a follower had the opening and a power cut took it from here, the epoch would be used twice.
  const Position opened = site_.storage.bounds().end;
  if (led) led = site_.sync(opened);
  if (!led) {
    copier_.serve_reads();
    site_.broker.admit({});
    return led;
  }
  raise_to(site_.stored, opened);

  site_.host.info(fmt::format("leading in epoch {}, with these replicas in sync: {}", epoch,
                              list_ids(memo->in_sync)));
  const auto leading = std::make_shared<Leader>(site_, std::move(*memo), opened);
  {
    const std::scoped_lock lock{mutex_};
    leader_ = leading;
  }
  leading->settle();
  return {};
}

void Replica::follow(const Lead& lead) {
  if (follower_ && follower_->lead() == lead) return;
  stand_by();
  follower_.emplace(site_, copier_, lead);
}

void Replica::stand_by() {
  follower_.reset();
  const std::shared_ptr<Leader> leading = leader();
  if (!leading) return;
  copier_.serve_reads();
  leading->end();
  site_.broker.admit({});
  site_.host.info("no longer leading");
  const std::scoped_lock lock{mutex_};
  leader_.reset();
}

void Replica::close() {
  if (const std::shared_ptr<Leader> leading = leader()) {
    leading->mark_commits();
    site_.broker.follow(std::nullopt);
    leading->drain();
  }
  stand_by();
  door_.reset();
}

std::shared_ptr<Leader> Replica::leader() const {
  const std::scoped_lock lock{mutex_};
  return leader_;
}

void Replica::stored(Position end) {
  raise_to(site_.stored, end);
  if (const std::shared_ptr<Leader> leading = leader()) {
    leading->settle();
  } else if (needs_sync_) {
    copier_.wake();
  }
}

void Replica::appended() const {
  if (const std::shared_ptr<Leader> leading = leader()) leading->stir();
}

}  // namespace keel::replication
