#include "common/log_receiver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include "common/followed_note.hpp"

namespace keel::replication {

Status LogReceiver::open() {
  const Result<std::string> note = context_.storage.note();
  if (!note) return note.error();
  has_followed_ = !note->empty();
  if (note->empty() || *note == followed_note) return {};
  const Result<Memo> filling = Memo::decode(*note);
  if (!filling) return filling.error();
  filling_ = *filling;
  is_filling_.store(true);
  return {};
}

Result<ReplicaStatus> LogReceiver::status() const {
  const Result<Memo> memo = filling_ ? *filling_ : context_.memo();
  if (!memo) return memo.error();
  return ReplicaStatus{.group = context_.group,
                       .member = context_.self,
                       .is_whole = is_whole(),
                       .log = context_.storage.bounds(),
                       .history = memo->history};
}

void LogReceiver::serve_reads() {
  const LogBounds log = context_.storage.bounds();
  context_.broker.follow(filling_ || log.start == log.end ? std::nullopt : slave_id_);
}

Status LogReceiver::copy(Link& link, const ReplicaStatus& source, Position until) {
  const TimePoint greeted_at = Clock::now();
  if (const Status cut = cut_for_promotion(source); !cut) return link.refuse(cut.error());
  if (const Status aligned = align(source); !aligned) return link.refuse(aligned.error());
  if (source.log_time != 0) {
    context_.broker.follow_log_time(source.log_time + ((Clock::now() - greeted_at) / Duration{1}));
  }
  const LogBounds log = context_.storage.bounds();
  if (context_.storage.traits().needs_sync) {
    if (Status synced = context_.sync(log.end); !synced) return synced;
  }
  context_.stored.store(log.end);
  if (log.start == log.end || !is_whole()) {
    Status noted = note_filling(Memo{.history = source.history, .committed = source.log.end});
    if (!noted) return noted;
  }

  if (source.leads && context_.leaders == Leaders::named && !std::exchange(has_followed_, true)) {
    if (Status noted = note_filling(filling_); !noted) return noted;
  }
  leader_end_ = source.leads ? source.log.end : end_of_log;
  context_.problem.set({});
  if (Status asked = link.send(Kind::fetch, log.end); !asked) return asked;
  const std::string news =
      fmt::format("copying the log of replica {} in epoch {}, from position {}", source.member.id,
                  source.log.epoch, log.end);
  // A copy that keeps failing at one place must not bury the line that says why.
  if (std::exchange(last_news_, news) != news) context_.host.info(news);
  attach(&link);
  Status outcome = receive(link, until);
  attach(nullptr);
  return outcome;
}

Status LogReceiver::align(const ReplicaStatus& source) {
  const Result<ReplicaStatus> own = status();
  if (!own) return own.error();
  const Result<Memo> memo = context_.memo();
  if (!memo) return memo.error();
  auto found = find_fork(*own, context_.committed.load(), source);
  const Position shared = found ? found->value_or(own->log.end) : own->log.end;
  if (context_.leaders == Leaders::elected && shared < own->log.end &&
      was_elected_from_old_state(source, shared, memo->in_sync)) {
    found = Error{Cause::forbidden,
                  "the master was not in sync when this log ended, so it must step down"};
  }
  const bool is_related = own->history.lineage == source.history.lineage && own->is_whole;
  refused_epoch_.store(!found && is_related ? source.log.epoch : 0);
  if (!found) return found.error();
  const std::optional<Position> fork = *found;
  if (!fork) {
    const Status cut = cut_own_terms(*own, source);
    return cut ? restart_at(source.log.start) : cut;
  }

  if (*fork < own->log.end) {
    if (Status cut = context_.broker.truncate(*fork); !cut) return cut;
    context_.host.warn(
        fmt::format("cutting the log back from position {} to {}, where the leader's "
                    "takes another course",
                    own->log.end, *fork));
    context_.committed.store(std::min(context_.committed.load(), *fork));
  }
  // The copy is only certain to hold a complete snapshot once it is as long as the source's log.
  const bool stays_partial = !context_.broker.memo() && own->log.start > source.log.start;
  return stays_partial ? restart_at(source.log.start) : Status{};
}

/// An operator may have promoted a slave that was behind, and a log does not say how much of its
/// tail was acknowledged. So the broker judges this cut, and refuses it if it would drop messages.
Status LogReceiver::cut_for_promotion(const ReplicaStatus& source) {
  if (context_.leaders != Leaders::named || !source.leads) return {};
  const Result<ReplicaStatus> own = status();
  if (!own) return own.error();
  const std::optional<Position> fork = find_fork_at_promotion(*own, source);
  if (!fork) return {};
  Status cut = context_.broker.may_drop(*fork);
  if (cut) cut = context_.broker.truncate(*fork);
  if (!cut) return cut;
  context_.host.warn(
      fmt::format("cutting the log back from position {} to {}, where the promoted master's takes "
                  "another course",
                  own->log.end, *fork));
  context_.committed.store(std::min(context_.committed.load(), *fork));
  return {};
}

/// Before a former master's log is emptied, this cuts it where the next master took over. The
/// broker refuses that if it would drop messages which only this log has.
Status LogReceiver::cut_own_terms(const ReplicaStatus& own, const ReplicaStatus& source) {
  if (context_.leaders != Leaders::named || has_followed_) return {};
  const std::vector<Term>& terms = source.history.terms;
  const auto next = std::ranges::upper_bound(terms, own.log.epoch, {}, &Term::epoch);
  if (next == terms.end() || next->start <= own.log.start || next->start >= own.log.end) return {};
  return context_.broker.truncate(next->start);
}

Status LogReceiver::restart_at(Position start) {
  context_.host.info(
      fmt::format("starting the log afresh at position {}, the leader's oldest", start));
  if (Status noted = note_filling(Memo{}); !noted) return noted;
  context_.committed.store(0);
  return context_.broker.restart_at(start);
}

/// Under a leader that waits for its followers, this one must also have joined the in-sync set.
/// Until then the broker group cannot spare another replica.
bool LogReceiver::is_level() const {
  if (filling_ || context_.stored.load() < leader_end_) return false;
  const Result<Memo> memo = context_.memo();
  return memo && (memo->committed == end_of_log || memo->in_sync.contains(context_.self));
}

void LogReceiver::review_bar() {
  // A master that takes lost records back from a slave follows nobody.
  const Status allowed = leader_end_ == end_of_log ? Status{} : context_.broker.may_follow();
  if (allowed) {
    if (!std::exchange(bar_, std::nullopt)) return;
    context_.problem.set({});
    context_.host.info("this replica may join its broker group again");
    return;
  }
  const std::string line =
      "this replica does not join its broker group: " + allowed.error().message;
  context_.has_caught_up.store(false);
  context_.problem.set(line);
  if (std::exchange(bar_, line) != line) context_.host.warn(line);
}

Status LogReceiver::confirm(Link& link, std::optional<Position>& confirmed) {
  const Position stored = context_.stored.load();
  context_.broker.committed(std::min(context_.committed.load(), stored));
  if (filling_ && filling_->committed <= stored) {
    if (Status ended = end_filling(); !ended) return ended;
  }
  if (!bar_ && !context_.has_caught_up.load() && is_level()) context_.has_caught_up.store(true);
  // A partial copy cannot lead, so it must not confirm its way into the in-sync set.
  const Position vouched = filling_ || bar_ ? 0 : stored;
  if (vouched == confirmed && !link.is_heartbeat_due()) return {};
  confirmed = vouched;
  return link.send(Kind::confirm, vouched, context_.broker.has_spare_space() ? "" : "!");
}

Status LogReceiver::receive(Link& link, Position until) {
  std::optional<Position> confirmed;
  while (context_.storage.bounds().end < until) {
    review_bar();
    if (bar_ && confirmed.value_or(0) > 0) {
      // Ending the link takes this replica out of the in-sync set at once. It then dials again.
      link.refuse({Cause::forbidden, *bar_});
      return {};
    }
    if (Status sent = confirm(link, confirmed); !sent) return sent;

    const auto packet = link.receive(Kind::data, link.heartbeat());
    if (!packet) return packet.error();
    const std::optional<Packet>& data = *packet;
    if (!data) continue;
    if (!data->bytes.empty()) {
      if (Status copied = context_.broker.copy(data->bytes); !copied) return copied;
    }
    // Count as committed only what this log holds, since a later leader may write other records
    // past its end.
    raise_to(context_.committed, std::min(data->number, context_.storage.bounds().end));
  }
  return {};
}

Status LogReceiver::note_filling(std::optional<Memo> filling) {
  const std::string note =
      filling ? filling->encode() : std::string{has_followed_ ? followed_note : ""};
  if (Status kept = context_.storage.keep_note(note); !kept) return kept;
  filling_ = std::move(filling);
  is_filling_.store(filling_.has_value());
  serve_reads();
  return {};
}

Status LogReceiver::forget_following() {
  return std::exchange(has_followed_, false) ? context_.storage.keep_note("") : Status{};
}

Status LogReceiver::end_filling() {
  if (!filling_) return {};
  const Status synced = context_.sync(context_.storage.bounds().end);
  return synced ? note_filling(std::nullopt) : synced;
}

void LogReceiver::attach(Link* link) {
  const std::scoped_lock lock{mutex_};
  link_ = link;
}

void LogReceiver::wake() {
  const std::scoped_lock lock{mutex_};
  if (link_ != nullptr) link_->wake();
}

}  // namespace keel::replication
