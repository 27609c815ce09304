#include "common/copier.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace keel::replication {

Result<Standing> Copier::standing() const {
  const std::optional<std::string> text = site_.broker.memo();
  const Result<Memo> memo = Memo::decode(text.value_or(""));
  if (!memo) return memo.error();
  return Standing{.group = site_.group,
                  .member = site_.self,
                  .is_whole = text.has_value(),
                  .log = site_.storage.bounds(),
                  .history = borrowed_.lineage != 0 ? borrowed_ : memo->history};
}

void Copier::serve_reads() {
  const LogBounds log = site_.storage.bounds();
  if (filled_at_ <= log.end) filled_at_.reset();
  site_.broker.follow(filled_at_ || log.start == log.end ? std::nullopt : slave_id_);
}

Status Copier::copy(Link& link, const Standing& source, Position until) {
  if (const Status aligned = align(source); !aligned) return link.refuse(aligned.error());
  const LogBounds log = site_.storage.bounds();
  if (site_.storage.traits().needs_sync) {
    if (Status synced = site_.sync(log.end); !synced) return synced;
  }
  site_.stored.store(log.end);
  borrowed_ = source.history;
  if (filled_at_ || log.start == log.end || !site_.broker.memo()) filled_at_ = source.log.end;
  serve_reads();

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
  site_.broker.follow(std::nullopt);
  site_.committed.store(0);
  borrowed_ = {};
  return site_.broker.restart_at(start);
}

Status Copier::receive(Link& link, Position until) {
  std::optional<Position> confirmed;
  while (site_.storage.bounds().end < until) {
    const Position stored = site_.stored.load();
    if (stored != confirmed || link.is_heartbeat_due()) {
      if (Status sent = link.send(Kind::confirm, stored); !sent) return sent;
      confirmed = stored;
    }
    site_.broker.committed(std::min(site_.committed.load(), stored));
    if (filled_at_ && filled_at_ <= stored) serve_reads();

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

void Copier::forget_source() {
  borrowed_ = {};
  filled_at_.reset();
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
