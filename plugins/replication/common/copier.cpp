#include "common/copier.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace keel::replication {

Status Copier::open() {
  const Result<std::string> note = site_.storage.note();
  if (!note) return note.error();
  if (note->empty()) return {};
  const Result<Memo> filling = Memo::decode(*note);
  if (!filling) return filling.error();
  filling_ = *filling;
  is_filling_.store(true);
  return {};
}

Result<Standing> Copier::standing() const {
  const Result<Memo> memo = filling_ ? *filling_ : site_.memo();
  if (!memo) return memo.error();
  return Standing{.group = site_.group,
                  .member = site_.self,
                  .is_whole = is_whole(),
                  .log = site_.storage.bounds(),
                  .history = memo->history};
}

void Copier::serve_reads() {
  const LogBounds log = site_.storage.bounds();
  site_.broker.follow(filling_ || log.start == log.end ? std::nullopt : slave_id_);
}

Status Copier::copy(Link& link, const Standing& source, Position until) {
  if (const Status aligned = align(source); !aligned) return link.refuse(aligned.error());
  const LogBounds log = site_.storage.bounds();
  if (site_.storage.traits().needs_sync) {
    if (Status synced = site_.sync(log.end); !synced) return synced;
  }
  site_.stored.store(log.end);
  if (log.start == log.end || !is_whole()) {
    Status noted = note_filling(Memo{.history = source.history, .committed = source.log.end});
    if (!noted) return noted;
  }

  if (Status asked = link.send(Kind::fetch, log.end); !asked) return asked;
  site_.host.info(fmt::format("copying the log of replica {} in epoch {}, from position {}",
                              source.member.id, source.log.epoch, log.end));
  attach(&link);
  Status outcome = receive(link, until);
  attach(nullptr);
  return outcome;
}

Status Copier::align(const Standing& source) {
  const Result<Standing> own = standing();
  if (!own) return own.error();
  const auto found = find_fork(*own, site_.committed.load(), source);
  if (!found) return found.error();
  const std::optional<Position> fork = *found;
  if (!fork) return restart_at(source.log.start);

  if (*fork < own->log.end) {
    site_.host.warn(
        fmt::format("cutting the log back from position {} to {}, where the leader's "
                    "takes another course",
                    own->log.end, *fork));
    site_.committed.store(std::min(site_.committed.load(), *fork));
    if (Status cut = site_.broker.truncate(*fork); !cut) return cut;
  }
  // The source is only sure to have a snapshot that is whole for a log as long as its own.
  const bool stays_partial = !site_.broker.memo() && own->log.start > source.log.start;
  return stays_partial ? restart_at(source.log.start) : Status{};
}

Status Copier::restart_at(Position start) {
  site_.host.info(
      fmt::format("starting the log afresh at position {}, the leader's oldest", start));
  if (Status noted = note_filling(Memo{}); !noted) return noted;
  site_.committed.store(0);
  return site_.broker.restart_at(start);
}

Status Copier::receive(Link& link, Position until) {
  std::optional<Position> confirmed;
  while (site_.storage.bounds().end < until) {
    const Position stored = site_.stored.load();
    site_.broker.committed(std::min(site_.committed.load(), stored));
    if (filling_ && filling_->committed <= stored) {
      if (Status ended = end_filling(); !ended) return ended;
    }
    // A replica that could not lead must not become a member.
    const Position vouched = filling_ ? 0 : stored;
    if (vouched != confirmed || link.is_heartbeat_due()) {
      if (Status sent = link.send(Kind::confirm, vouched); !sent) return sent;
      confirmed = vouched;
    }

    const auto packet = link.receive(Kind::data, link.heartbeat());
    if (!packet) return packet.error();
    const std::optional<Packet>& data = *packet;
    if (!data) continue;
    if (!data->bytes.empty()) {
      if (Status copied = site_.broker.copy(data->bytes); !copied) return copied;
    }
    // Only for what is here: another leader may go on differently from this one.
    raise_to(site_.committed, std::min(data->number, site_.storage.bounds().end));
  }
  return {};
}

Status Copier::note_filling(std::optional<Memo> filling) {
  if (Status kept = site_.storage.keep_note(filling ? filling->encode() : ""); !kept) return kept;
  filling_ = std::move(filling);
  is_filling_.store(filling_.has_value());
  serve_reads();
  return {};
}

Status Copier::end_filling() {
  if (!filling_) return {};
  const Status synced = site_.sync(site_.storage.bounds().end);
  return synced ? note_filling(std::nullopt) : synced;
}

void Copier::attach(Link* link) {
  const std::scoped_lock lock{mutex_};
  link_ = link;
}

void Copier::wake() {
  const std::scoped_lock lock{mutex_};
  if (link_ != nullptr) link_->wake();
}

}  // namespace keel::replication
