// What a broker still holds for its consumers, as an operator sees it and removes it.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/services/finding.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <vector>

namespace keel {

/// Timers are listed by when they are due, and transactions by when they began.
struct PendingPlace {
  /// On the wall clock.
  TimeMs time = 0;
  std::int64_t number = 0;

  /// Where a descending list starts.
  static constexpr PendingPlace last() { return {TimeMs{1} << 60, 0}; }

  bool operator<(const PendingPlace& other) const {
    return time != other.time ? time < other.time : number < other.number;
  }
};

struct PendingQuery {
  static constexpr std::int32_t max_count = 1'000;

  PendingKind kind = PendingKind::timer;
  /// Empty: every topic.
  std::string topic = {};
  /// The first place that may be listed.
  PendingPlace from = {};
  std::int32_t count = 100;
  /// The list then goes back from `from`.
  bool descending = false;
  /// If set, only the messages that have this id, key or tag.
  std::string filter = {};
};

/// If its record cannot be read, it has only a place and a topic.
struct PendingMessage {
  /// Longer texts are cut, so that a full page fits in a reply.
  static constexpr std::size_t max_text_bytes = 256;

  PendingPlace place = {};
  std::string topic = {};
  std::string id = {};
  std::string tag = {};
  /// Separated by spaces.
  std::string keys = {};
  TimeMs stored_at = 0;
  /// These two are for a transaction.
  std::string producer_group = {};
  std::int32_t checks = 0;
};

struct PendingPage {
  /// On all pages.
  std::int64_t total = 0;
  std::vector<PendingMessage> messages = {};
  bool has_more = false;
  /// Set if a filter has used up the work of one page. The next page starts after this place.
  std::optional<PendingPlace> examined_to = {};
};

struct PendingChange {
  enum class Action : std::uint8_t { cancel_timer, commit, roll_back };

  Action action = Action::cancel_timer;
  std::string topic = {};
  /// The message's unique key.
  std::string id = {};
};

struct PurgeCounts {
  std::int64_t messages = 0;
  std::int64_t timers = 0;
  std::int64_t transactions = 0;
};

/// With a consumer group, what it has not finished of the topic. Without one, the topic's timers
/// and transactions, and its messages if no consumer group reads it.
struct BacklogEntry {
  std::string topic = {};
  std::string group = {};
  std::int64_t messages = 0;
  std::int64_t timers = 0;
  std::int64_t transactions = 0;
};

struct Backlog {
  static constexpr std::size_t max_entries = 1'000;

  /// The bits of `permission` that the whole broker has.
  std::int32_t permissions = 0;
  /// Since it last stored a message, had its permissions changed, or came to lead.
  TimeMs quiet_ms = 0;
  /// None of them is all zeros.
  std::vector<BacklogEntry> entries = {};
  bool has_more = false;
};

/// Threading: any thread. A change is answered once it is as safe as an acknowledged send.
class Backlogs {
 public:
  virtual void list_pending(const Caller& caller, const PendingQuery& query,
                            Done<Result<PendingPage>> done) = 0;

  /// Gives how many pending messages had that id. A producer that repeats a send can make several.
  virtual void change_pending(const Caller& caller, const PendingChange& change,
                              Done<Result<std::int64_t>> done) = 0;

  /// Makes all that the topic holds unreadable, in one atomic step, with its timers, its open
  /// transactions and the retries of its messages. Its offsets go on growing.
  virtual void purge_topic(const Caller& caller, const std::string& topic,
                           Done<Result<PurgeCounts>> done) = 0;

  /// Makes the archive that the master sees its own, with all that it inherited from a backup. It
  /// then deletes every object of that ancestry which it does not need. Gives the inherited bytes.
  virtual void adopt_archive(const Caller& caller, Done<Result<std::uint64_t>> done) = 0;

  /// Only a master answers.
  virtual void measure(const Caller& caller, Done<Result<Backlog>> done) = 0;

 protected:
  ~Backlogs() = default;
};

}  // namespace keel
