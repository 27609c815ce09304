#include "check/watched_replication.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace keel::check {
namespace {

/// Whether this thread is inside the plugin's `stored` or `appended`.
thread_local bool is_in_notice = false;

void give_notice(const auto& call) {
  const bool was_in_notice = std::exchange(is_in_notice, true);
  call();
  is_in_notice = was_in_notice;
}

}  // namespace

void ReplicaFindings::add_breach(std::string breach) {
  const std::scoped_lock lock{mutex_};
  if (first_breach_.empty()) first_breach_ = std::move(breach);
}

std::string ReplicaFindings::first_breach() const {
  const std::scoped_lock lock{mutex_};
  return first_breach_;
}

void ReplicaFindings::add_synced(Position end) {
  const std::scoped_lock lock{mutex_};
  synced_ = std::max(synced_, end);
}

Position ReplicaFindings::synced() const {
  const std::scoped_lock lock{mutex_};
  return synced_;
}

StorageTraits SlowlySyncedStorage::traits() const {
  StorageTraits traits = ForwardingStorage::traits();
  traits.needs_sync = true;
  return traits;
}

void SlowlySyncedStorage::sync(Position end, std::function<void(Status)> done) {
  syncs_.post_after(std::chrono::milliseconds{5}, [this, end, done = std::move(done)] {
    findings_.add_synced(end);
    done({});
  });
}

Result<std::string> WatchedReplication::start(const ReplicationContext& context) {
  storage_ = &context.storage;
  broker_ = &context.broker;
  return plugin_->start(
      {context.storage, *this, context.cluster, context.name, context.advertise, context.secret});
}

void WatchedReplication::stored(Position end) {
  give_notice([&] { plugin_->stored(end); });
}

void WatchedReplication::appended() {
  give_notice([&] { plugin_->appended(); });
}

void WatchedReplication::stop() {
  plugin_->stop();
  is_stopped_ = true;
}

Status WatchedReplication::breach(std::string text) const {
  findings_.add_breach(text);
  return Error{Cause::internal, std::move(text)};
}

Status WatchedReplication::check_running(std::string_view call) const {
  return is_stopped_ ? breach(fmt::format("it calls {} after stop has returned", call)) : Status{};
}

Status WatchedReplication::check_call(std::string_view call) const {
  if (!is_in_notice) return check_running(call);
  return breach(fmt::format(
      "it calls {} from inside stored or appended, where only committed and admit are safe", call));
}

Status WatchedReplication::check_follower(std::string_view call) const {
  if (epoch_ == 0) return check_call(call);
  return breach(fmt::format("it calls {} while it leads. Call follow first.", call));
}

Status WatchedReplication::lead(const Leadership& leadership) {
  if (Status allowed = check_call("lead"); !allowed) return allowed;
  if (const Epoch last = storage_->bounds().epoch; leadership.epoch <= last) {
    return breach(fmt::format("it leads in epoch {}, but that must be higher than the log's, {}",
                              leadership.epoch, last));
  }
  Status led = broker_->lead(leadership);
  if (led) epoch_ = leadership.epoch;
  return led;
}

void WatchedReplication::follow(std::optional<std::int64_t> slave_id) {
  if (!check_call("follow")) return;
  if (slave_id && *slave_id <= 0)
    findings_.add_breach(fmt::format("it follows as slave {}, but 0 is the master", *slave_id));
  epoch_ = 0;
  broker_->follow(slave_id);
}

void WatchedReplication::committed(Position end) {
  if (!check_running("committed")) return;
  if (const Position synced = findings_.synced(); end > synced) {
    findings_.add_breach(fmt::format(
        "it commits the log up to {}, but no replica has stored it past {}. Wait for stored.", end,
        synced));
  }
  broker_->committed(end);
}

void WatchedReplication::admit(Status admission) {
  if (check_running("admit")) broker_->admit(std::move(admission));
}

std::optional<std::string> WatchedReplication::memo() const {
  return check_call("memo") ? broker_->memo() : std::nullopt;
}

Result<LogSpan> WatchedReplication::keep_memo(std::string_view memo) {
  const Status allowed = check_call("keep_memo");
  return allowed ? broker_->keep_memo(memo) : allowed.error();
}

Status WatchedReplication::copy(std::string_view appends) {
  const Status allowed = check_follower("copy");
  return allowed ? broker_->copy(appends) : allowed;
}

Status WatchedReplication::truncate(Position end) {
  const Status allowed = check_follower("truncate");
  return allowed ? broker_->truncate(end) : allowed;
}

Status WatchedReplication::restart_at(Position start) {
  const Status allowed = check_follower("restart_at");
  return allowed ? broker_->restart_at(start) : allowed;
}

TimeMs WatchedReplication::log_time() const {
  return check_call("log_time") ? broker_->log_time() : 0;
}

void WatchedReplication::follow_log_time(TimeMs leader_time) {
  if (check_follower("follow_log_time")) broker_->follow_log_time(leader_time);
}

bool WatchedReplication::has_spare_space() const {
  return check_call("has_spare_space") && broker_->has_spare_space();
}

void WatchedReplication::set_followers_have_spare_space(bool all_have) {
  if (check_call("set_followers_have_spare_space"))
    broker_->set_followers_have_spare_space(all_have);
}

std::optional<std::string> WatchedReplication::client_address() const {
  return check_call("client_address") ? broker_->client_address() : std::nullopt;
}

void WatchedReplication::forward_to(std::string_view leader_address) {
  if (check_call("forward_to")) broker_->forward_to(leader_address);
}

std::shared_ptr<void> WatchedReplication::hold_requests() {
  return check_call("hold_requests") ? broker_->hold_requests() : nullptr;
}

Status WatchedReplication::may_drop(Position end) const {
  const Status allowed = check_call("may_drop");
  return allowed ? broker_->may_drop(end) : allowed;
}

Status WatchedReplication::may_follow() const {
  const Status allowed = check_call("may_follow");
  return allowed ? broker_->may_follow() : allowed;
}

}  // namespace keel::check
