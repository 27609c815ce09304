#include "common/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <keel/bytes.hpp>
#include <span>
#include <utility>

#include "common/random_number.hpp"

namespace keel::replication {
namespace {

constexpr std::uint8_t memo_version = 1;
/// Bounds the memo. A replica that has missed more terms than this is copied afresh.
constexpr std::ptrdiff_t max_terms = 1'024;

void write(std::string& out, const Member& member) {
  append_big_endian<std::uint32_t>(out, member.id);
  append_big_endian<std::uint64_t>(out, member.store);
}

Member read_member(ByteReader& in) {
  return {in.number<std::uint32_t>(), in.number<std::uint64_t>()};
}

void write_flag(std::string& out, bool flag) { append_big_endian<std::uint8_t>(out, flag ? 1 : 0); }
bool read_flag(ByteReader& in) { return in.number<std::uint8_t>() != 0; }

void write(std::string& out, const History& history) {
  append_big_endian<std::uint64_t>(out, history.lineage);
  append_big_endian<std::uint16_t>(out, static_cast<std::uint16_t>(history.terms.size()));
  for (const Term& term : history.terms) {
    append_big_endian<Epoch>(out, term.epoch);
    append_big_endian<Position>(out, term.start);
    append_big_endian<std::uint64_t>(out, term.nonce);
    write_flag(out, term.follows_loss);
  }
}

History read_history(ByteReader& in) {
  History history{.lineage = in.number<std::uint64_t>()};
  for (auto left = in.number<std::uint16_t>(); left > 0 && in.ok(); --left) {
    history.terms.push_back(
        {in.number<Epoch>(), in.number<Position>(), in.number<std::uint64_t>(), read_flag(in)});
  }
  return history;
}

Error keeping_own_log(std::string_view reason) {
  return {
      Cause::forbidden,
      fmt::format("{}, so this replica keeps its own log and copies nothing. To give up its data, "
                  "empty its store. To give up the master's instead, make this replica the master.",
                  reason)};
}

}  // namespace

bool has_id(const Members& members, std::uint32_t id) {
  return std::ranges::find(members, id, &Member::id) != members.end();
}

bool has_store(const Members& members, std::uint64_t store) {
  return std::ranges::find(members, store, &Member::store) != members.end();
}

std::string list_ids(const Members& members) {
  std::string ids;
  for (const Member& member : members)
    ids += fmt::format("{}{}", ids.empty() ? "" : ", ", member.id);
  return ids;
}

void History::open(Epoch epoch, const LogBounds& log, bool follows_loss) {
  if (lineage == 0) {
    lineage = random_number();
    // One term stands for all that a standalone broker wrote.
    if (log.end > 0) terms.push_back({log.epoch, 0, random_number()});
  }
  terms.push_back({epoch, log.end, random_number(), follows_loss});
  const auto begun_before_start =
      std::ranges::upper_bound(terms, log.start, {}, &Term::start) - terms.begin();
  const auto forgotten =
      std::max({begun_before_start - 1, std::ssize(terms) - max_terms, std::ptrdiff_t{0}});
  terms.erase(terms.begin(), terms.begin() + forgotten);
}

std::string Memo::encode() const {
  std::string out;
  append_big_endian<std::uint8_t>(out, memo_version);
  write(out, history);
  append_big_endian<std::uint8_t>(out, static_cast<std::uint8_t>(in_sync.size()));
  for (const Member& member : in_sync) write(out, member);
  append_big_endian<Position>(out, committed);
  return out;
}

Result<Memo> Memo::decode(std::string_view bytes) {
  if (bytes.empty()) return Memo{};
  ByteReader in{bytes};
  const auto version = in.number<std::uint8_t>();
  Memo memo{.history = read_history(in)};
  for (auto left = in.number<std::uint8_t>(); left > 0; --left)
    memo.in_sync.insert(read_member(in));
  memo.committed = in.number<Position>();
  if (version == memo_version && in.ok()) return memo;
  return Error{Cause::unsupported,
               "the store was last led by another replication plugin, or by a later version of "
               "this one. Use that, or start it once with [replication.standalone]."};
}

std::string ReplicaStatus::encode() const {
  std::string out;
  append_sized<std::uint16_t>(out, group);
  write(out, member);
  write_flag(out, leads);
  write_flag(out, is_whole);
  append_big_endian<Position>(out, log.start);
  append_big_endian<Position>(out, log.end);
  append_big_endian<Epoch>(out, log.epoch);
  write(out, history);
  append_big_endian<TimeMs>(out, log_time);
  append_sized<std::uint16_t>(out, client_address);
  append_big_endian<Position>(out, committed);
  return out;
}

Result<ReplicaStatus> ReplicaStatus::decode(std::string_view bytes) {
  ByteReader in{bytes};
  ReplicaStatus status{.group = std::string{in.sized<std::uint16_t>()},
                       .member = read_member(in),
                       .leads = read_flag(in),
                       .is_whole = read_flag(in),
                       .log = {in.number<Position>(), in.number<Position>(), in.number<Epoch>()},
                       .history = read_history(in)};
  // Release 0.1.0 ends its greeting here.
  if (in.ok() && !in.at_end()) {
    status.log_time = in.number<TimeMs>();
    status.client_address = in.sized<std::uint16_t>();
    status.committed = in.number<Position>();
  }
  if (in.ok()) return status;
  return Error{Cause::invalid_argument, "its greeting is cut short"};
}

Result<std::optional<Position>> find_fork(const ReplicaStatus& own, Position committed,
                                          const ReplicaStatus& source) {
  using Fork = std::optional<Position>;
  if (own.log.start == own.log.end) {
    return own.log.end == source.log.start ? Fork{own.log.end} : std::nullopt;
  }
  // A partial copy may not know its lineage, so refuse only a source that is certainly behind it.
  if (!own.is_whole && own.history.lineage == 0 && own.log.epoch <= source.log.epoch &&
      own.log.end <= source.log.end) {
    return Fork{};
  }
  if (own.history.lineage != source.history.lineage || own.history.lineage == 0) {
    return keeping_own_log(
        "the master's log has another origin: it was wiped, has run standalone, or is another "
        "broker's");
  }

  // A partial copy has its source's history, which may reach past its own end.
  const std::span mine{own.history.terms.begin(),
                       std::ranges::lower_bound(own.history.terms, own.log.end, {}, &Term::start)};
  const std::vector<Term>& theirs = source.history.terms;
  const auto [my_first, their_first] = [&] {
    const auto shared = std::ranges::find_first_of(mine, theirs);
    return std::pair{shared,
                     shared == mine.end() ? theirs.end() : std::ranges::find(theirs, *shared)};
  }();
  const auto [my_next, their_next] = std::mismatch(my_first, mine.end(), their_first, theirs.end());
  const Position fork = std::min(my_next == mine.end() ? own.log.end : my_next->start,
                                 their_next == theirs.end() ? source.log.end : their_next->start);

  const bool is_related = my_first != mine.end();
  if (!is_related || fork < own.log.end) {
    if (own.log.epoch >= source.log.epoch)
      return keeping_own_log("the master's log is an older one");
    // With no term in common, this log may be dropped only if the source's retention has passed all
    // of it.
    const Position kept = is_related ? fork : source.log.start;
    if (kept < committed &&
        std::none_of(their_next, theirs.end(), std::mem_fn(&Term::follows_loss))) {
      return keeping_own_log(
          "the master lacks messages that were acknowledged here, as when it was restored from a "
          "copy, or when both have run as masters");
    }
  }
  const bool can_continue = is_related && fork >= source.log.start && fork > own.log.start;
  return can_continue ? Fork{fork} : std::nullopt;
}

std::optional<Position> find_fork_at_promotion(const ReplicaStatus& own,
                                               const ReplicaStatus& source) {
  const std::vector<Term>& mine = own.history.terms;
  const std::vector<Term>& theirs = source.history.terms;
  const auto shared = std::ranges::find_first_of(mine, theirs);
  if (!own.is_whole || shared == mine.end()) return std::nullopt;
  const auto [my_next, their_next] =
      std::mismatch(shared, mine.end(), std::ranges::find(theirs, *shared), theirs.end());
  const Epoch promotions = source.log.epoch / epochs_per_promotion;
  if (their_next == theirs.end() || promotions < own.log.epoch / epochs_per_promotion ||
      promotions == std::prev(their_next)->epoch / epochs_per_promotion)
    return std::nullopt;
  const Position fork =
      std::max(own.log.start,
               std::min(my_next == mine.end() ? own.log.end : my_next->start, their_next->start));
  return fork < own.log.end ? std::optional{fork} : std::nullopt;
}

bool was_elected_from_old_state(const ReplicaStatus& leader, Position fork,
                                const Members& in_sync) {
  if (leader.history.terms.empty()) return false;
  // Before its term the leader's log must be a part of this one, or it may hold commits that this
  // one lacks. A term that follows a loss has gone to the best log already.
  const Term& term = leader.history.terms.back();
  return term.start == fork && leader.committed <= fork && !term.follows_loss && !in_sync.empty() &&
         !in_sync.contains(leader.member);
}

}  // namespace keel::replication
