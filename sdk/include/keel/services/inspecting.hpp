// What a broker holds, for operators.
#pragma once

#include <array>
#include <cstddef>
#include <keel/services/caller.hpp>
#include <keel/services/catalog.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/offsets.hpp>
#include <keel/services/summaries.hpp>
#include <keel/storage.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keel {

/// A stretch of a list that is sorted by name.
template <typename Config>
struct Page {
  std::vector<std::pair<std::string, Config>> entries;
  /// Of the whole list.
  std::size_t total = 0;
};

struct ArchiveState {
  std::string location = {};
  std::uint64_t objects = 0;
  std::uint64_t bytes = 0;
  /// What belongs to the broker from whose backup this one was restored, and so is never deleted.
  std::uint64_t inherited_bytes = 0;
  /// How much of the log is due for deletion but not archived yet, and for how long some has been.
  std::uint64_t waiting_bytes = 0;
  TimeMs waiting_ms = 0;
  /// For how long the oldest call that is under way has had no answer.
  TimeMs longest_call_ms = 0;
  /// Why the archive cannot be used now. Empty if it can.
  std::string fault = {};
  /// An error for each of the first few objects that were found damaged or missing.
  std::vector<std::string> damage = {};
};

struct Vitals {
  LogBounds log;
  std::optional<Space> space;
  /// Delayed messages and retries.
  std::size_t timers = 0;
  std::size_t open_transactions = 0;
  /// Why a master refuses sends, if its replication plugin makes it.
  Status admission;
  std::uint64_t unsynced_bytes = 0;
  /// For how long the most overdue timer has been due.
  TimeMs timer_delay_ms = 0;
  /// Unset if the storage does not delete by age.
  std::optional<TimeMs> log_retention_ms = {};
  /// Unset if no archive is loaded.
  std::optional<ArchiveState> archive = {};
};

/// The messages that wait to enter one topic.
struct PendingMessages {
  std::string topic;
  std::int64_t timers = 0;
  std::int64_t open_transactions = 0;
};

/// What a broker holds, where finding out takes longer than for Vitals.
struct StoreContents {
  /// For the topics that have any. The name is empty for messages that Keel 0.1.0 parked.
  std::vector<PendingMessages> pending = {};
  /// The age of the log's first record, unless that is of a topic that has been deleted.
  std::optional<TimeMs> log_age_ms = {};
  /// The timers that are overdue, and then those that fall due after one bound and by the next.
  static constexpr std::array<TimeMs, 9> timer_bounds_s{0,     5,      60,     300,   900,
                                                        3'600, 14'400, 28'800, 86'400};
  std::array<std::int64_t, timer_bounds_s.size()> timers_due = {};
};

struct QueueStats {
  QueueBounds bounds;
  /// When its newest message was stored; zero if it has none.
  TimeMs last_stored = 0;
};

/// How far a consumer group has read one queue.
struct QueueProgress {
  QueueOffset end = 0;
  /// The offset of the first message that the group has not finished: its committed offset, or that
  /// of an earlier message which was popped and not acknowledged.
  QueueOffset unfinished = 0;
  /// The offset after the last message that the group has been given.
  QueueOffset delivered = 0;
  /// When the last finished message was stored; zero if the queue does not hold it.
  TimeMs last_finished = 0;
  /// How many messages it has yet to finish, and how many of those a consumer is working on.
  std::int64_t lag = 0;
  std::int64_t in_flight = 0;
  /// For a lite group: where it starts in the lite topics that it has never subscribed to.
  std::optional<QueueOffset> unsubscribed_from = {};
  /// The age of the first unfinished message. Unset if there is none, or it is not at hand.
  std::optional<TimeMs> lag_age_ms = {};
  /// The client id of the member that holds the queue's lock, or else of the one that pulled last.
  std::string last_reader = {};
};

struct TopicProgress {
  std::string topic;
  bool pops = false;
  /// As in Flow.
  std::string fault = {};
  /// By queue id.
  std::vector<QueueProgress> queues = {};
  /// The topic is FIFO, and the group reads it in a way that does not keep the order.
  bool is_out_of_order = false;
  /// What the group had not finished of the queues that have been removed, and can no longer read.
  std::int64_t stranded = 0;
  /// For a retry topic: the retries that are not due yet, and so are in no queue.
  std::int64_t waiting_retries = 0;
  /// Messages delivered per second, over the last minute.
  double rate = 0;
  /// As in TopicConfig.
  bool is_ordered = false;
};

struct GroupProgress {
  std::string group;
  /// Messages delivered per second, over the last minute.
  double rate = 0;
  /// Sorted by name.
  std::vector<TopicProgress> topics = {};
};

/// A consumer group's members and offsets, with no times and no rates.
struct GroupSurvey {
  GroupProgress progress;
  std::vector<Member> members = {};
  /// Of the topics that the members subscribe to, those that the broker has the group pop. Sorted.
  std::vector<std::string> popped_topics = {};
};

/// What a consumer group has yet to finish of one topic.
struct Lag {
  std::string group;
  std::string topic;
  std::int64_t in_flight = 0;
  std::int64_t ready = 0;
  /// When the oldest unfinished message, and the oldest undelivered one, were stored.
  std::optional<TimeMs> oldest_unfinished = {};
  std::optional<TimeMs> oldest_ready = {};
};

/// What retention has taken from a consumer group on one topic, and what it keeps for it.
struct RetentionReport {
  std::string group;
  std::string topic;
  /// Messages that were deleted before the group had finished them, and when the last ones were.
  std::int64_t expired_unread = 0;
  TimeMs last_expired_at = 0;
  /// Its unfinished messages that are past the default retention, and when they start to go.
  std::int64_t held = 0;
  TimeMs held_until = 0;
};

/// Threading: any thread.
class Inspecting {
 public:
  virtual void topics(const Caller& caller, std::size_t first, std::size_t count,
                      Done<Result<Page<TopicConfig>>> done) = 0;
  virtual void groups(const Caller& caller, std::size_t first, std::size_t count,
                      Done<Result<Page<GroupConfig>>> done) = 0;

  /// It takes the rights of `Catalog::find_group`, which gives the defaults for an unknown group.
  virtual Result<bool> has_group(const Caller& caller, std::string_view name) const = 0;

  /// The consumer groups whose names come after `after`. With a topic named, it has only those that
  /// read the topic, and only their lag on it.
  virtual void group_summaries(const Caller& caller, std::string_view topic, std::string_view after,
                               Done<Result<SummaryPage<GroupSummary>>> done) = 0;

  /// The topics whose names come after `after`, or only the one that is named, if it exists.
  virtual void topic_summaries(const Caller& caller, std::string_view topic, std::string_view after,
                               Done<Result<SummaryPage<TopicSummary>>> done) = 0;

  /// It leaves out a group that has no member and no topic. With `only_faults`, a topic is left out
  /// unless reading it fails or has stranded messages.
  virtual void survey_groups(const Caller& caller, std::string_view after, bool only_faults,
                             Done<Result<SummaryPage<GroupSurvey>>> done) = 0;

  /// The groups that have an offset on the topic or a live subscription to it, sorted.
  virtual void groups_reading(const Caller& caller, std::string_view topic,
                              Done<Result<std::vector<std::string>>> done) = 0;

  /// By queue id.
  virtual void queue_stats(const Caller& caller, std::string_view topic,
                           Done<Result<std::vector<QueueStats>>> done) = 0;

  /// With no topic named, it covers all that the group reads.
  virtual void progress(const Caller& caller, std::string_view group, std::string_view topic,
                        Done<Result<GroupProgress>> done) = 0;

  /// The same for every consumer group, sorted by name.
  virtual void all_progress(const Caller& caller,
                            Done<Result<std::vector<GroupProgress>>> done) = 0;

  /// An entry for each consumer group and each topic that it reads.
  virtual void lag(const Caller& caller, Done<Result<std::vector<Lag>>> done) = 0;

  /// When the oldest message was stored. It reads from every queue.
  virtual void oldest_time(const Caller& caller, Done<Result<std::optional<TimeMs>>> done) = 0;

  virtual Result<Vitals> vitals(const Caller& caller) const = 0;
  virtual void contents(const Caller& caller, Done<Result<StoreContents>> done) = 0;

  /// An entry for each topic that the group reads, its retry and dead-letter topics included. With
  /// no group named, it covers them all.
  virtual void retention(const Caller& caller, std::string_view group,
                         Done<Result<std::vector<RetentionReport>>> done) = 0;

 protected:
  ~Inspecting() = default;
};

}  // namespace keel
