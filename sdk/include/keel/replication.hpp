// A replication plugin decides whether this broker may write, and when a record is committed.
#pragma once

#include <cstdint>
#include <keel/plugin.hpp>
#include <keel/replica_state.hpp>
#include <keel/result.hpp>
#include <keel/storage.hpp>
#include <keel/tls.hpp>
#include <keel/types.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace keel {

struct Leadership {
  /// Higher than any in the log.
  Epoch epoch = 0;
  /// Replaces the memo, in the append that opens the epoch.
  std::string_view memo = {};
  /// Consumers may have been given messages that this log lacks.
  bool follows_loss = false;
  /// For a leader that was named and not elected. Name servers compare this in place of the epoch,
  /// which grows with each restart and so says nothing about who should lead.
  std::optional<Epoch> rank = {};
  /// Goes with `rank`. Logs that descend from one first log share it. Zero if that is not known.
  std::uint64_t lineage = 0;
};

/// A stretch of the log.
struct LogSpan {
  Position start = 0;
  Position end = 0;
};

/// The broker, as its replication plugin sees it. The plugin changes the log only through this.
///
/// Threading: any thread. `lead`, `follow`, `copy`, `truncate` and `restart_at` have one caller at
/// a time. From inside `Replication::appended` and `stored`, call only `committed` and `admit`.
class ReplicationListener {
 public:
  /// Lets the broker write, and lists it as the master.
  virtual Status lead(const Leadership& leadership) = 0;

  /// Stops the broker from writing, and fails the sends that wait. No append follows its return.
  /// It serves reads as the slave with this id, which is above 0; with none, it serves nothing.
  virtual void follow(std::optional<std::int64_t> slave_id) = 0;

  /// Everything below `end` may now be acknowledged and delivered.
  virtual void committed(Position end) = 0;

  /// An error refuses sends before they are appended, until a success lets them in again. Those
  /// that wait are answered as unconfirmed. Other writes go on.
  virtual void admit(Status admission) = 0;

  /// The memo is the plugin's own part of the broker's state, and so is replicated, truncated and
  /// kept from retention with the rest. There is none while the log holds no whole state.
  virtual std::optional<std::string> memo() const = 0;

  /// For a leader. Appends a new memo, and returns where that append lies.
  virtual Result<LogSpan> keep_memo(std::string_view memo) = 0;

  /// For a follower: Storage's append_raw, truncate and restart_at, with the broker's state kept
  /// in step. After the last two, nothing from before is reported as stored.
  virtual Status copy(std::string_view appends) = 0;
  virtual Status truncate(Position end) = 0;
  virtual Status restart_at(Position start) = 0;

  /// A leader sends its `log_time` to each follower now and then, which passes it to
  /// `follow_log_time` under the same rule as `copy`. Without that, a follower knows the time only
  /// from the records that it copies, and after a restart it may miss how long the log was idle.
  virtual TimeMs log_time() const { return 0; }
  virtual void follow_log_time(TimeMs /*leader_time*/) {}

  /// Whether this replica has the disk space to keep unread messages past the default retention.
  /// A leader's plugin says whether all of its connected followers have.
  virtual bool has_spare_space() const { return true; }
  virtual void set_followers_have_spare_space(bool /*all_have*/) {}

  /// Where clients reach this broker over Remoting. It is unset while the node is starting, and
  /// empty if the node has no such port. A leader sends it to its followers, which pass it to
  /// `forward_to`, and pass an empty one when they lose that leader.
  virtual std::optional<std::string> client_address() const { return ""; }
  virtual void forward_to(std::string_view /*leader_address*/) {}

  /// Makes new requests wait for as long as the result lives, so that a planned change of leader
  /// fails none. It first waits up to half a second for the sends that are under way.
  [[nodiscard]] virtual std::shared_ptr<void> hold_requests() { return nullptr; }

  /// For a follower of a promoted slave, before it cuts its log at `end`. Fails with `forbidden`
  /// if that would drop messages which the operator has not given up.
  virtual Status may_drop(Position /*end*/) const { return {}; }

  /// Why this replica must not follow a leader now, as when it sees another archive. The answer
  /// depends on what it has copied, so ask again and again. It does not block.
  virtual Status may_follow() const { return {}; }

 protected:
  ~ReplicationListener() = default;
};

struct ReplicationContext {
  Storage& storage;
  ReplicationListener& broker;
  /// All replicas of one broker share these two.
  std::string cluster;
  std::string name;
  /// The host, or host:port, that clients are told to dial. It may be empty.
  std::string advertise;
  /// If it is not empty, only those who know it are replicas.
  std::string secret = {};
  /// While the secret is being changed, those who know this one are replicas too.
  std::string second_secret = {};
  NodeTls tls = {};
};

/// Ownership: the storage and the broker outlive `stop`, after which it must call neither.
class Replication {
 public:
  virtual ~Replication() = default;

  /// The broker serves nothing until it is told to lead or follow, which may happen inside this
  /// call. Returns the address on which the plugin listens, or nothing. `stop` follows a failure
  /// too.
  virtual Result<std::string> start(const ReplicationContext& context) = 0;

  /// [any thread, in any order] This broker's own log meets its flush mode below `end`.
  /// Must not block.
  virtual void stored(Position end) = 0;

  /// [any thread] The log has grown, whether or not that is stored yet. Must not block.
  virtual void appended() = 0;

  virtual void stop() = 0;

  // These three are called on any thread, after `start` has succeeded and before `stop`.

  /// Must not block.
  virtual ReplicaState state() const { return {}; }

  /// Hands the leadership to another replica, or to any that is fit. Waits for the outcome, and
  /// gives the new leader's id.
  virtual Result<std::uint32_t> transfer(std::optional<std::uint32_t> /*to*/) {
    return Error{
        Cause::unsupported,
        "this broker's replication does not elect its master. Use [replication.failover]."};
  }

  /// The node will stop soon. A leader hands over if it can, and the replica does not lead again.
  virtual void prepare_to_stop() {}
};

/// `create` is a function: Result<std::unique_ptr<Replication>>(Host). It checks the settings,
/// and leaves ports and writes to `start`: `keel config check` destroys the object unstarted.
template <auto create>
const keel_plugin* replication_plugin(const About& about) {
  return detail::describe_factory<Replication, create>(KEEL_PLUGIN_REPLICATION, about);
}

}  // namespace keel
