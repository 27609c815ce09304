#include "access/user_cache.hpp"

#include <utility>

namespace keel::access {
namespace {

constexpr std::size_t max_names = 100'000;
constexpr std::size_t max_pending = 1'024;
/// For a request that has just been let in, and for a look-up that is under way.
constexpr TimeMs grace_ms = 3'000;
/// Longer than a long poll, and than the time between two heartbeats.
constexpr TimeMs longest_unused_ms = 180'000;

}  // namespace

bool UserCache::has_room() const { return pending_ < max_pending && entries_.size() < max_names; }

bool UserCache::must_look_up(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  const auto found = entries_.find(name);
  return found == entries_.end() ? has_room() : found->second.expires <= host_.steady_ms();
}

void UserCache::look_up(std::string_view name, std::function<void()> done) {
  std::unique_lock lock{mutex_};
  if (!entries_.contains(name) && !has_room()) {
    lock.unlock();
    return done();
  }
  Entry& entry = entries_[std::string{name}];
  entry.waiters.push_back(std::move(done));
  if (std::exchange(entry.is_pending, true)) return;
  ++pending_;
  lock.unlock();
  ask(std::string{name});
}

void UserCache::ask(const std::string& name) {
  ask_(name, [this, name](Answer answer) {
    std::unique_lock lock{mutex_};
    Entry& entry = entries_.at(name);
    entry.expires = host_.steady_ms() + answer.lifetime_ms;
    entry.answer = std::move(answer);
    entry.is_pending = false;
    --pending_;
    const std::vector<std::function<void()>> waiters = std::exchange(entry.waiters, {});
    lock.unlock();
    for (const auto& done : waiters) done();
  });
}

Result<std::shared_ptr<const User>> UserCache::find(std::string_view name) {
  const TimeMs now = host_.steady_ms();
  const std::scoped_lock lock{mutex_};
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second.expires + grace_ms <= now) {
    return Error{Cause::forbidden, has_room() ? "the user has not been looked up lately. Try again."
                                              : "too many users are being looked up. Try again."};
  }
  found->second.last_used = now;
  return found->second.answer.user;
}

void UserCache::refresh() {
  std::vector<std::string> names;
  std::unique_lock lock{mutex_};
  const TimeMs now = host_.steady_ms();
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto current = next++;
    auto& [name, entry] = *current;
    if (entry.is_pending) continue;
    const bool is_in_use =
        entry.answer.user && *entry.answer.user && now - entry.last_used < longest_unused_ms;
    if (!is_in_use && entry.expires + grace_ms <= now) {
      entries_.erase(current);
    } else if (is_in_use && entry.expires - now <= entry.answer.lifetime_ms / 2 &&
               pending_ < max_pending / 2) {
      entry.is_pending = true;
      ++pending_;
      names.push_back(name);
    }
  }
  lock.unlock();
  for (const std::string& name : names) ask(name);
}

void UserCache::distrust_all() {
  const std::scoped_lock lock{mutex_};
  const TimeMs now = host_.steady_ms();
  for (auto& [name, entry] : entries_) entry.expires = std::min(entry.expires, now);
}

}  // namespace keel::access
