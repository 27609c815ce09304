// Stands between a replication plugin and a real broker, and notes each call that breaks the
// contract in <keel/replication.hpp>.
#pragma once

#include <atomic>
#include <keel/forwarding_storage.hpp>
#include <keel/replication.hpp>
#include <keel/thread_executor.hpp>
#include <mutex>

namespace keel::check {

/// What the replicas of one check share. Threading: any thread.
class ReplicaFindings {
 public:
  void add_breach(std::string breach);
  /// Empty if there is none.
  std::string first_breach() const;

  void add_synced(Position end);
  /// No replica has synced its log past this.
  Position synced() const;

 private:
  mutable std::mutex mutex_;
  std::string first_breach_;
  Position synced_ = 0;
};

/// Needs syncs, and takes a while over each, so that a commit which does not wait for one shows.
class SlowlySyncedStorage final : public ForwardingStorage {
 public:
  SlowlySyncedStorage(std::unique_ptr<Storage> inner, ReplicaFindings& findings)
      : ForwardingStorage(std::move(inner)), findings_(findings) {}

  StorageTraits traits() const override;
  void sync(Position end, std::function<void(Status)> done) override;

 private:
  ReplicaFindings& findings_;
  ThreadExecutor syncs_;
};

class WatchedReplication final : public Replication, private ReplicationListener {
 public:
  WatchedReplication(std::unique_ptr<Replication> plugin, ReplicaFindings& findings)
      : findings_(findings), plugin_(std::move(plugin)) {}

  Result<std::string> start(const ReplicationContext& context) override;
  void stored(Position end) override;
  void appended() override;
  void stop() override;

  /// Zero unless it leads.
  Epoch epoch() const { return epoch_.load(); }

 private:
  Status lead(const Leadership& leadership) override;
  void follow(std::optional<std::int64_t> slave_id) override;
  void committed(Position end) override;
  void admit(Status admission) override;
  std::optional<std::string> memo() const override;
  Result<LogSpan> keep_memo(std::string_view memo) override;
  Status copy(std::string_view appends) override;
  Status truncate(Position end) override;
  Status restart_at(Position start) override;
  TimeMs log_time() const override;
  void follow_log_time(TimeMs leader_time) override;
  bool has_spare_space() const override;
  void set_followers_have_spare_space(bool all_have) override;
  std::optional<std::string> client_address() const override;
  void forward_to(std::string_view leader_address) override;
  std::shared_ptr<void> hold_requests() override;
  Status may_drop(Position end) const override;
  Status may_follow() const override;

  // After an error, the call must not reach the broker.
  Status breach(std::string text) const;
  Status check_running(std::string_view call) const;
  Status check_call(std::string_view call) const;
  Status check_follower(std::string_view call) const;

  ReplicaFindings& findings_;
  Storage* storage_ = nullptr;
  ReplicationListener* broker_ = nullptr;
  std::atomic<Epoch> epoch_ = 0;
  std::atomic<bool> is_stopped_ = false;
  /// It goes first, since its threads may still call the rest.
  std::unique_ptr<Replication> plugin_;
};

}  // namespace keel::check
