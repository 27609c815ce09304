#pragma once

#include <functional>
#include <keel/replication.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "common/follower.hpp"
#include "common/leader.hpp"
#include "common/log_receiver.hpp"
#include "common/replica_listener.hpp"

namespace keel::replication {

/// The settings that both plugins have.
inline constexpr keel_setting min_replicas_setting{
    "min_replicas",
    KEEL_SETTING_INTEGER,
    "2",
    "How many replicas, including the master, must have a message before its send is acknowledged.",
    nullptr,
    1,
    16};
inline constexpr keel_setting ack_timeout_setting{
    "ack_timeout", KEEL_SETTING_DURATION,
    R"("2s")",     "A replica counts as out of sync when it takes this long to confirm a write.",
    nullptr,       100,
    60'000};
inline constexpr std::int64_t max_replica_id = 65'535;

/// A replica that leads, follows or stands by, as its plugin decides.
///
/// Threading: one caller at a time, except where noted.
class Replica {
 public:
  /// Handles a replica that connects while this one is not the leader.
  using PeerHandler = std::function<Status(Link&, const ReplicaStatus&)>;

  /// `slave_id` names it in routes while it follows. With none, it serves only while it leads.
  Replica(Host host, const ReplicationContext& context, Leaders leaders, bool is_synchronous,
          std::optional<std::int64_t> slave_id);

  /// Stands by, serving what its log shows to be committed.
  Status open();
  Result<Address> listen(const Address& address, PeerHandler peer_handler = nullptr);

  /// Becomes the leader. `in_sync` must already be stored in etcd or in the log.
  Status lead(Epoch epoch, Members in_sync, bool follows_loss, std::optional<Epoch> rank = {});

  /// For a leader: writes nothing more, and waits a moment for the followers to have it all.
  void finish_writing();

  /// For a leader that has committed nothing: stands by, and takes its term out of the log again.
  Status undo_term();
  /// Does nothing if it follows that leader already.
  void follow(const LeaderAddress& target);
  /// Neither leads nor follows: the log stays as it is.
  void stand_by();
  /// Stands by for good. A leader first gives its followers all that it has.
  void close();

  /// [any thread] Null unless it leads.
  std::shared_ptr<Leader> leader() const;
  bool is_linked() const { return follower_ && follower_->is_linked(); }
  /// Whether this store has lost no record since it was last in the in-sync set.
  bool is_unbroken(const Memo& memo) const;

  ReplicaContext& context() { return context_; }
  LogReceiver& receiver() { return receiver_; }

  /// [any thread] See Replication.
  ReplicaState state() const;
  void stored(Position end);
  void appended() const;

 private:
  void handle_link(Link& link);

  ReplicaContext context_;
  const bool needs_sync_;
  LogReceiver receiver_;
  RetryLog retry_log_;
  PeerHandler peer_handler_;
  std::optional<Follower> follower_;
  mutable std::mutex mutex_;
  std::shared_ptr<Leader> leader_;
  std::optional<ReplicaListener> listener_;
};

}  // namespace keel::replication
