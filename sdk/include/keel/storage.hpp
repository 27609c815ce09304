// A storage plugin keeps one log of records, and indexes it by queue, key and time.
//
// It never looks inside a record: messages and the broker's own state are all just payloads.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <keel/faults.hpp>
#include <keel/function_ref.hpp>
#include <keel/plugin.hpp>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

/// Names a queue. The broker chooses it, and never uses it again after dropping that queue.
using QueueKey = std::uint64_t;

inline constexpr Position end_of_log = std::numeric_limits<Position>::max();

/// Every storage accepts appends up to these limits.
inline constexpr std::size_t max_append_bytes = std::size_t{64} << 20;
inline constexpr std::size_t max_keys_per_record = 16'384;
/// A storage that wraps another may add so much to each record, and its limit is lower by that.
inline constexpr std::size_t max_wrapper_bytes = 1'024;
/// Leaves a log all the room to grow that it could ever use.
inline constexpr Position max_restart_position = Position{1} << 62;

struct RecordDraft {
  QueueKey queue = 0;
  std::int32_t tag_hash = 0;
  std::span<const std::uint64_t> key_hashes = {};
  /// Stored joined. It comes in parts so that a message body is copied only once.
  std::array<std::string_view, 3> payload = {};
  /// The CRC-32 of the second and third parts, joined. It is set only for a storage that
  /// `wants_payload_crc`, and even then not always.
  std::optional<std::uint32_t> payload_crc = {};
};

struct Append {
  /// Neither is ever lower than in the append before. Every time that a storage sees is on the log
  /// clock, which does not follow steps of the wall clock.
  Epoch epoch = 0;
  TimeMs time = 0;
  std::span<const RecordDraft> records = {};
  /// Set for what the broker must write in order to free space; never for sends.
  bool may_use_reserve = false;
  /// Adds to the reserve: what the broker may have to copy forward before it can free anything.
  std::uint64_t pending_bytes = 0;
};

struct Placement {
  Position position = 0;
  QueueOffset offset = 0;
};

/// A stored record whose checksum was just verified. `payload` is valid during the visit.
struct Record {
  Position position = 0;
  QueueKey queue = 0;
  QueueOffset offset = 0;
  Epoch epoch = 0;
  TimeMs time = 0;
  std::string_view payload = {};
};

enum class Visit : std::uint8_t { proceed, stop };

/// Runs with no lock of the storage held, so it may call the storage.
using RecordVisitor = FunctionRef<Visit(const Record&)>;

struct QueueRead {
  QueueKey queue = 0;
  QueueOffset from = 0;
  /// Records at or past this position are treated as not there yet.
  Position before = end_of_log;
  /// How many records to pass at most, visited or not.
  std::size_t max_scanned = std::numeric_limits<std::size_t>::max();
  /// If there are any, only records with one of these hashes are visited. Sorted.
  std::span<const std::int32_t> tag_hashes = {};
  /// Asks it to stop before a record that has to come from the disk, even the first. A storage
  /// may ignore this.
  bool only_from_memory = false;
};

struct KeySearch {
  std::uint64_t key_hash = 0;
  /// Both ends are included.
  TimeMs earliest = 0;
  TimeMs latest = std::numeric_limits<TimeMs>::max();
  Position before = end_of_log;
};

struct LogBounds {
  Position start = 0;
  Position end = 0;
  /// Those of the last append; zero in a new log.
  Epoch epoch = 0;
  TimeMs time = 0;
};

struct StorageTraits {
  /// A record counts as stored only once a `sync` has covered it.
  bool needs_sync = false;
  /// The machine went down while this log was open, or it was repaired, so a queue may be shorter
  /// than it was. Each opening says so, until something has been appended.
  bool tail_may_be_lost = false;
  /// Random, and never zero. It lasts for as long as the store has kept all that it was given: a
  /// new store has a new one, and so has one whose tail may be lost.
  std::uint64_t identity = 0;
  /// The log came from a backup. Each opening says so, until something has been appended.
  bool was_restored = false;
};

/// Where a record lies, and how much of the log it takes.
struct RecordSize {
  Position position = 0;
  std::uint64_t bytes = 0;
};

/// Names a key with which a storage encrypts. Zero is none.
using SealKey = std::uint64_t;

struct Seal {
  SealKey key = 0;
  /// Says which block this is. It is not stored, and `unseal` is given the same.
  std::string_view label = {};
};

/// Of the medium that holds the log, in bytes.
struct Space {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  /// Sends are refused once no more than this is free.
  std::uint64_t reserve = 0;
};

/// How much longer than its goal a storage is willing to keep the log.
struct RetentionLeeway {
  /// The age at which a record passes the goal.
  TimeMs retention_ms = 0;
  /// Where the log would start now if records were kept for the extra time too.
  Position limit = 0;
};

/// Ownership: creating one opens and recovers the log. Destroying it syncs and closes the log.
/// Threading: append, append_raw, truncate, restart_at, set_queue_start and drop_queue have one
/// caller at a time. Any thread may call the rest, beside them. Only truncate and restart_at wait
/// for the disk. Those two also wait for the visits and `done` callbacks that are under way, so
/// their caller must not be in one, or hold a lock that one needs. A read beside them sees the old
/// log or a part of it, or the new log, and never a mix. An `expire` beside them may do nothing.
/// Failure: a record that fails its checksum is never visited; the read fails with `damaged`.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual StorageTraits traits() const = 0;
  virtual LogBounds bounds() const = 0;
  /// Nothing if the medium cannot fill up.
  virtual std::optional<Space> space() const { return std::nullopt; }

  /// True if the storage uses `RecordDraft::payload_crc`, which the broker computes before it takes
  /// its write lock. A wrapper that changes payloads must not pass this question on.
  virtual bool wants_payload_crc() const { return false; }

  /// Adds the records to the log and to their queues, fills one placement for each, and returns
  /// the new end. They are readable at once and survive the death of the process, as far as the
  /// medium does. Errors and crashes keep all of them or none.
  virtual Result<Position> append(const Append& append, std::span<Placement> placements) = 0;

  /// Makes the log survive a power cut up to `end`. `done` runs once, on any thread, perhaps
  /// inside this call, and before the storage is destroyed. After one failure, every later sync
  /// and append fails.
  virtual void sync(Position end, std::function<void(Status)> done) = 0;

  /// Visits the queue's records in order, and returns the offset after the last one passed.
  /// Fails with `not_found` if `from` is below the queue's start. It passes an offset whose record
  /// a repair has dropped, and visits nothing for it.
  virtual Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const = 0;

  /// Visits the record that starts at `position`. The position may come from a client: anything
  /// but the start of a record that a queue still holds fails with `not_found`.
  virtual Status read_at(Position position, FunctionRef<void(const Record&)> visit) const = 0;

  /// Visits the records that were appended with this key hash, newest first, each once.
  virtual Status find_by_key(const KeySearch& search, RecordVisitor visit) const = 0;

  /// The offset of the queue's first record stored at or after `time`, or else the queue's end.
  virtual Result<QueueOffset> find_by_time(QueueKey queue, TimeMs time) const = 0;

  /// Counts only records below `before`. An unknown queue is empty at 0. A queue whose records
  /// have all expired is empty at its old end.
  virtual QueueBounds queue_bounds(QueueKey queue, Position before) const = 0;

  /// Makes an empty queue continue at `start`, if that is past its end; otherwise does nothing.
  /// Neither this nor drop_queue need be durable: the broker repeats them after each start, and
  /// after each truncate.
  virtual void set_queue_start(QueueKey queue, QueueOffset start) = 0;

  /// Forgets a queue. Its records can no longer be read or found, and leave with retention.
  virtual void drop_queue(QueueKey queue) = 0;

  /// Where the log would start now if only the retention settings decided.
  virtual Position retention_goal() = 0;

  /// Deletes what retention no longer wants, but nothing at or past `floor`. The bounds move
  /// before this returns; the space may be freed later. The storage deletes at no other time.
  virtual void expire(Position floor) = 0;

  /// For replication. Visits, once, the stored bytes of whole appends from the one at `from`: at
  /// least one, and more only within `enough` bytes. It may stop short of that anywhere. Their size
  /// is the distance between their positions. At the log's end it visits nothing. It fails with
  /// `not_found` outside the log, and with `damaged` if no sound record starts at `from`.
  virtual Status read_raw(Position from, std::size_t enough,
                          FunctionRef<void(std::string_view)> visit) const = 0;

  /// Adds what `read_raw` gave on another replica, visits each record once it is readable, and
  /// returns the new end. It may use the reserve. Unless the bytes are sound, whole appends that
  /// continue this log, it fails with `damaged`. An error adds nothing.
  virtual Result<Position> append_raw(std::string_view appends,
                                      FunctionRef<void(const Record&)> visit) = 0;

  /// Removes the log from `end` on, durably, and takes the indexes and bounds back with it. `end`
  /// is within the bounds, where an append starts or ends; else it fails with `invalid_argument`.
  /// It undoes each set_queue_start and drop_queue made past `end`, and may undo earlier ones.
  /// A crash meanwhile leaves the log ending at `end` or at any later append.
  virtual Status truncate(Position end) = 0;

  /// Removes every record and queue, durably, and continues at `start` with epoch and time zero.
  /// Each queue then starts at the first record that `append_raw` gives it. A crash meanwhile
  /// may leave any unbroken part of the old log. A `start` past `max_restart_position` fails with
  /// `invalid_argument`. If the medium fails here or in truncate, every later append fails.
  virtual Status restart_at(Position start) = 0;

  /// A small text beside the log, for what is true of this copy alone. It is empty at first, and
  /// is replaced whole and durably. These two have one caller at a time, and wait for the disk.
  virtual Result<std::string> note() const = 0;
  virtual Status keep_note(std::string_view note) = 0;

  /// Only for a storage that is made for tests. It has no faults until this is called, which is
  /// first when the broker is up. Nothing means those that its settings give.
  virtual Status inject(const std::optional<Faults>& /*faults*/) {
    return Error{Cause::unsupported, "this storage has no faults. Wrap it in [storage.faulty]."};
  }

  /// Lets the broker keep unread messages for up to `extra_ms` past the retention goal, which it
  /// does by passing a lower floor to `expire`. Nothing makes the goal a hard limit.
  virtual std::optional<RetentionLeeway> retention_leeway(TimeMs /*extra_ms*/) {
    return std::nullopt;
  }

  /// How much of the log a power cut could still take, for the metrics.
  virtual std::uint64_t unsynced_bytes() const { return 0; }

  /// As `read_queue`, with no tag hashes, but it gives only sizes. A storage should answer from its
  /// index.
  virtual Result<QueueOffset> read_sizes(const QueueRead& read,
                                         FunctionRef<void(RecordSize)> visit) const {
    return read_queue(read, [&](const Record& record) {
      visit({record.position, record.payload.size()});
      return Visit::proceed;
    });
  }

  /// Sorted, and each once: the key hashes in the index that have these lower 32 bits. It may give
  /// too many. Without this, a search of all topics takes one `find_by_key` for each topic.
  virtual Result<std::vector<std::uint64_t>> key_hashes_ending_in(std::uint32_t /*bits*/) const {
    return Error{Cause::unsupported, "this storage does not list its key hashes."};
  }

  // The rest are for a storage that encrypts. The broker passes all that it archives through them.

  /// The key for a new object.
  virtual SealKey seal_key() const { return 0; }

  /// Each appends its result to `out`. Blocks of one size must give results of one size.
  virtual Status seal(const Seal& /*seal*/, std::string_view block, std::string& out) const {
    out += block;
    return {};
  }
  virtual Status unseal(const Seal& /*seal*/, std::string_view sealed, std::string& out) const {
    out += sealed;
    return {};
  }

  /// Says which keys the archive needs now, none of them zero. Fails if one is missing.
  virtual Status require_seal_keys(std::span<const SealKey> keys) {
    if (keys.empty()) return {};
    return Error{
        Cause::invalid_argument,
        "the archive is encrypted, but this storage has no keys. Add [storage.encrypted]."};
  }
};

enum class CheckMode : std::uint8_t { verify, repair };

/// The offsets of a queue from `first` up to but not including `end`.
struct LostRecords {
  QueueKey queue = 0;
  QueueOffset first = 0;
  QueueOffset end = 0;
};

/// What a check of a closed store found.
struct Checkup {
  std::uint64_t sound_records = 0;
  /// For people: each names a damaged place.
  std::vector<std::string> flaws = {};
  /// What was in those places, as far as the sound records tell.
  std::vector<LostRecords> losses = {};
};

/// What a backup holds, and how much of that was copied this time.
struct BackupReport {
  Position start = 0;
  Position end = 0;
  std::uint64_t copied_bytes = 0;
};

/// Is given the store's note, and fails if that says that the log is not whole yet.
using NoteCheck = FunctionRef<Status(std::string_view note)>;

/// Keeps more than the log in a backup, in the folder `keel-archive`. Both calls are made under the
/// backup's lock.
class BackupCompanion {
 public:
  /// Is given a storage that holds the new backup's log, only reads it, and destroys it. The new
  /// backup counts only once this has succeeded. `unavailable` asks for a later copy of the log.
  virtual Status complete(std::unique_ptr<Storage> log) = 0;
  /// The new backup has durably replaced the one before.
  virtual Status tidy() = 0;

 protected:
  ~BackupCompanion() = default;
};

/// Is given a storage that holds all of a backup, only reads it, and destroys it. Returns the log
/// time after which no append is to be kept.
using RestoreEndChooser = FunctionRef<Result<TimeMs>(std::unique_ptr<Storage> restored)>;

template <>
struct Factory<Storage> {
  Result<std::unique_ptr<Storage>> (*create)(Host host) = nullptr;
  Result<std::unique_ptr<Storage>> (*wrap)(Host host, std::unique_ptr<Storage> inner) = nullptr;
  /// Optional. Reads a closed store through. A repair leaves one that opens, with each sound
  /// record at its position and offset; `tail_may_be_lost` is then set.
  Result<Checkup> (*check)(Host host, CheckMode mode) = nullptr;
  /// Optional, for a storage that maps files. `keel serve` calls it inside its handler of SIGBUS.
  /// If `address` is in one of its mappings, it makes that page readable, sees to it that the read
  /// fails with `damaged`, and returns true. Otherwise the process dies.
  bool (*absorb_bus_error)(void* address) noexcept = nullptr;
  /// Optional. Makes `folder` hold the log and the note, durably, with every append that had
  /// returned before this call. Another process may have the store open. After a failure or a
  /// crash, the folder still holds the backup that it held before. `companion` may be null.
  Result<BackupReport> (*back_up)(Host host, const std::string& folder, NoteCheck check,
                                  BackupCompanion* companion) = nullptr;
  /// Optional. Fills a store that holds no record from such a folder. It then opens with
  /// `tail_may_be_lost` and a new identity. A store that was left half filled does not open.
  Status (*restore)(Host host, const std::string& folder, RestoreEndChooser choose_end) = nullptr;
  /// Optional, for a storage that deletes by age: the age that these settings give.
  TimeMs (*retention_ms)(Host host) = nullptr;
  /// Optional. Opens a closed store only to be read, and changes nothing in it.
  Result<std::unique_ptr<Storage>> (*inspect)(Host host) = nullptr;
};

/// `create` and `check` are functions, as in Factory<Storage>. `more` holds the other optional
/// ones, as in {.inspect = inspect}.
template <auto create, auto check = nullptr>
KEEL_HIDDEN const keel_plugin* storage_plugin(const About& about, Factory<Storage> more = {}) {
  more.create = create;
  if (more.check == nullptr) more.check = check;
  static const Factory<Storage> factory = more;
  static const keel_plugin plugin =
      detail::describe(KEEL_PLUGIN_STORAGE, about, &factory, KEEL_CXX_ABI);
  return &plugin;
}

/// For a storage that passes calls on to the one that its text setting "wraps" names. `wrap` is a
/// function: Result<std::unique_ptr<Storage>>(Host, std::unique_ptr<Storage> inner).
template <auto wrap>
KEEL_HIDDEN const keel_plugin* wrapping_storage_plugin(const About& about) {
  static const Factory<Storage> factory{
      [](Host /*host*/) -> Result<std::unique_ptr<Storage>> {
        return Error{Cause::invalid_argument, "it keeps nothing itself. Name a storage in wraps."};
      },
      wrap};
  static const keel_plugin plugin =
      detail::describe(KEEL_PLUGIN_STORAGE, about, &factory, KEEL_CXX_ABI);
  return &plugin;
}

}  // namespace keel
