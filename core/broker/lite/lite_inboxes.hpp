#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <map>
#include <mutex>

#include "broker/catalog/catalog_manager.hpp"

namespace keel::broker {

/// Knows which lite topics have work for each member, so that a pop looks at no idle one, and a
/// message wakes only its own subscribers. A wildcard group's members share one inbox.
///
/// An inbox only caches what the state says. It is filled a step at a time by its first pops, and
/// is kept current by the log's notices.
///
/// Threading: any thread.
class LiteInboxes {
 public:
  LiteInboxes(const BrokerLog& log, LongPolls& long_polls) : log_(log), long_polls_(long_polls) {}

  /// What one pop should look at.
  struct Turn {
    /// The one that has waited longest comes first.
    std::vector<QueueKey> queues = {};
    /// Its alarm is set for the next lite topic whose leases run out.
    WaitPoint wait_point = {};
    /// The inbox is still being filled, so a pop that finds nothing should come again at once.
    bool is_incomplete = false;
  };

  Turn next_turn(const ReadAccess& access, std::string_view client_id, std::size_t count);

  /// For the lite topics that gave a pop nothing, as when their messages are not committed yet.
  /// They go behind the others, and are tried again at the time that this returns.
  TimeMs postpone(const ReadAccess& access, std::string_view client_id,
                  std::span<const QueueKey> queues);

  /// A BrokerLog::LiteObserver.
  void notice(std::span<const GroupQueue> readers);

  /// A scheduler task: drops the inboxes that no pop uses.
  TimeMs prune(TimeMs now);

 private:
  /// The client id is empty for a wildcard group.
  using Owner = LiteSubscribers::Member;

  struct Inbox {
    TopicId parent = 0;
    Epoch epoch = 0;
    TimeMs last_used = 0;
    /// When each lite topic that has unfinished messages can next be popped.
    absl::btree_map<QueueKey, TimeMs> times = {};
    absl::btree_set<std::pair<TimeMs, QueueKey>> by_time = {};
    /// How far it has been filled: up to this name, or for a wildcard group this key.
    bool is_filled = false;
    std::string next_name = {};
    QueueKey next_queue = 0;

    void set(QueueKey queue, TimeMs time);
  };

  static Owner owner_of(const ReadAccess& access, std::string_view client_id);

  // These need the state's read lock, and then the mutex.
  /// Returns whether the lite topic can now be popped sooner than the inbox said.
  static bool refresh(const State& state, const Owner& owner, Inbox& inbox, QueueKey queue,
                      TimeMs now);
  static void fill_some(const State& state, const Owner& owner, Inbox& inbox, TimeMs now);
  void notice_one(const State& state, GroupQueue reader, TimeMs now);
  void wake(const Owner& owner);
  /// For a deleted parent. Its pops would not hear of the messages of a new one of that name.
  void wake_all_of(TopicId parent);

  const BrokerLog& log_;
  LongPolls& long_polls_;

  std::mutex mutex_;
  std::map<Owner, Inbox> inboxes_;
  /// The groups whose shared inboxes take from each topic.
  absl::btree_set<std::pair<TopicId, GroupId>> wildcard_groups_;
  TimeMs next_prune_ = 0;
};

}  // namespace keel::broker
