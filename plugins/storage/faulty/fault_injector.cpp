#include "faulty/fault_injector.hpp"

#include <algorithm>
#include <chrono>
#include <keel/message.hpp>
#include <thread>

namespace keel::storage {
namespace {

/// It holds up its caller, as a slow disk does.
void delay(std::unique_lock<std::mutex>& lock, std::int32_t ms) {
  lock.unlock();
  std::this_thread::sleep_for(std::chrono::milliseconds{ms});
}

}  // namespace

void FaultInjector::start(const std::optional<Faults>& faults) {
  const auto setting = [&](const char* name) {
    return static_cast<std::int32_t>(host_.number(name));
  };
  const std::scoped_lock lock{mutex_};
  faults_ =
      faults.value_or(Faults{setting("send_errors"), setting("full_disk"), setting("read_errors"),
                             setting("send_delay"), setting("read_delay")});
  const auto seed = static_cast<std::uint64_t>(host_.number("seed"));
  sends_ = {std::mt19937_64{seed}};
  reads_ = {std::mt19937_64{~seed}};
  syncs_ = {std::mt19937_64{seed + 1}};
  has_unsynced_send_ = false;
}

bool FaultInjector::is_aimed_at(std::string_view payload) const {
  const std::optional<Message> message = next_record(payload);
  return message && (faults_.topic.empty() || message->topic == faults_.topic);
}

bool FaultInjector::is_aimed_at(const Append& append) const {
  if (append.may_use_reserve) return false;
  if (faults_.topic.empty() && faults_.nth == 0) return true;
  return std::ranges::any_of(append.records, [&](const RecordDraft& record) {
    const auto& [head, body, tail] = record.payload;
    return is_aimed_at(std::string{head}.append(body).append(tail));
  });
}

Status FaultInjector::before_append(const Append& append) {
  std::unique_lock lock{mutex_};
  if (!sync_health_ || !is_aimed_at(append)) return sync_health_;
  has_unsynced_send_ = true;
  if (!is_chosen(sends_)) return {};
  const bool is_full = sends_.happens(faults_.full_disk);
  const bool fails = sends_.happens(faults_.send_errors);
  delay(lock, faults_.send_delay_ms);
  if (is_full) return injected(Cause::no_space, "the disk is full");
  return fails ? injected(Cause::io, "cannot write") : Status{};
}

Status FaultInjector::before_sync() {
  const std::scoped_lock lock{mutex_};
  if (sync_health_ && std::exchange(has_unsynced_send_, false) && is_chosen(syncs_) &&
      syncs_.happens(faults_.sync_errors)) {
    sync_health_ = injected(Cause::io, "cannot sync, and stores nothing until a restart");
    host_.error(sync_health_.error().message);
  }
  return sync_health_;
}

bool FaultInjector::aims_at_a_topic() const {
  const std::scoped_lock lock{mutex_};
  return !faults_.topic.empty();
}

Status FaultInjector::before_read(std::string_view first_payload) {
  std::unique_lock lock{mutex_};
  if ((!faults_.topic.empty() && !is_aimed_at(first_payload)) || !is_chosen(reads_)) return {};
  const bool fails = reads_.happens(faults_.read_errors);
  delay(lock, faults_.read_delay_ms);
  return fails ? injected(Cause::io, "cannot read") : Status{};
}

Error FaultInjector::injected(Cause cause, const std::string& what) const {
  injected_.add();
  return {cause, what + ", because [storage.faulty] says so"};
}

}  // namespace keel::storage
