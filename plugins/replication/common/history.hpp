// What a replica knows about where its log came from, and how two replicas compare that.
#pragma once

#include <compare>
#include <cstdint>
#include <keel/result.hpp>
#include <keel/storage.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace keel::replication {

/// Identifies a replica and its store. A replica whose store was wiped, or may have lost its last
/// records, counts as a new member.
struct Member {
  std::uint32_t id = 0;
  std::uint64_t store = 0;

  auto operator<=>(const Member&) const = default;
};
using Members = std::set<Member>;

bool has_id(const Members& members, std::uint32_t id);
bool has_store(const Members& members, std::uint64_t store);
/// Formats the ids as "1, 2, 3".
std::string list_ids(const Members& members);

/// A named master's restart raises the epoch by one, and a promotion to the next multiple of this.
/// So an old master stays below the slave that has replaced it, however often it restarts.
inline constexpr Epoch epochs_per_promotion = 1'000'000;

/// The stretch of the log that one leader wrote. It ends where the next starts.
struct Term {
  Epoch epoch = 0;
  Position start = 0;
  /// Random, to tell apart two leaders that chose the same epoch.
  std::uint64_t nonce = 0;
  /// The term's leader may have lacked records that were committed in earlier terms.
  bool follows_loss = false;

  bool operator==(const Term&) const = default;
};

struct History {
  /// Random, and shared by all logs that descend from one first term. Zero if there has been none.
  std::uint64_t lineage = 0;
  /// Oldest first, with no gap.
  std::vector<Term> terms = {};

  /// Adds a term at the log's end, and forgets those that have expired.
  void open(Epoch epoch, const LogBounds& log, bool follows_loss);
};

/// What the leader keeps in the log for its successors. Its encoding is part of the store's format.
struct Memo {
  History history = {};
  Members in_sync = {};
  /// At least this much was committed. `end_of_log` if the leader waited for nobody.
  Position committed = 0;

  std::string encode() const;
  /// An empty text, as a standalone broker leaves it, gives an empty memo.
  static Result<Memo> decode(std::string_view bytes);
};

/// What two replicas tell each other when they connect.
struct ReplicaStatus {
  /// "cluster/name"
  std::string group = {};
  Member member = {};
  bool leads = false;
  /// The log holds the broker's whole state, and is not a partial copy.
  bool is_whole = true;
  LogBounds log = {};
  History history = {};
  /// A leader's log clock. Zero from any other replica, and from a release that has none.
  TimeMs log_time = 0;
  /// Where clients reach a leader. It may be empty.
  std::string client_address = {};
  /// How much a leader knows to be committed.
  Position committed = end_of_log;

  std::string encode() const;
  static Result<ReplicaStatus> decode(std::string_view bytes);
};

/// Returns the position at which `own` diverges from `source`, where copying must begin, or nothing
/// if `own` must be emptied and copied from the source's start. Fails if that would erase what may
/// be the only good copy. `committed` is how far `own` knows its log to be committed.
Result<std::optional<Position>> find_fork(const ReplicaStatus& own, Position committed,
                                          const ReplicaStatus& source);

/// For named masters. If `source` has been promoted since it parted from `own`, and `own` has had
/// no more promotions, this returns where the records start that only `own` holds.
std::optional<Position> find_fork_at_promotion(const ReplicaStatus& own,
                                               const ReplicaStatus& source);

/// Whether an elected leader won only because etcd's state was old: the records past `fork`, which
/// it lacks, end with an in-sync set that does not have it. They may then be committed without this
/// log saying so yet. Once the leader has committed past `fork`, it is too late to ask.
bool was_elected_from_old_state(const ReplicaStatus& leader, Position fork, const Members& in_sync);

}  // namespace keel::replication
