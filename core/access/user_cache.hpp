#pragma once

#include <functional>
#include <keel/host.hpp>
#include <keel/services/caller.hpp>
#include <map>
#include <mutex>

namespace keel::access {

/// What the authenticator plugins have said about each name, so that checking a request never
/// waits. A user that is in use is looked up again before its answer is too old.
///
/// Threading: any thread.
class UserCache {
 public:
  struct Answer {
    /// Null if no plugin knows the name.
    Result<std::shared_ptr<const User>> user = std::shared_ptr<const User>{};
    /// A refusal is kept only briefly, so that a new user can log in at once.
    TimeMs lifetime_ms = 1'000;
  };
  /// `done` runs once, on any thread, perhaps inside the call.
  using Ask = std::function<void(const std::string& name, std::function<void(Answer)> done)>;

  UserCache(Host host, Ask ask) : host_(host), ask_(std::move(ask)) {}

  // These two are as in Guard.
  bool must_look_up(std::string_view name);
  void look_up(std::string_view name, std::function<void()> done);

  /// Fails if there is no answer that is recent enough.
  Result<std::shared_ptr<const User>> find(std::string_view name);

  /// Call it every second. It also drops the names that nobody uses.
  void refresh();
  /// Has every name looked up again before its next login.
  void distrust_all();

 private:
  struct Entry {
    Answer answer = {Error{Cause::forbidden, "the user has not been looked up yet. Try again."}, 0};
    TimeMs expires = 0;
    TimeMs last_used = 0;
    bool is_pending = false;
    std::vector<std::function<void()>> waiters = {};
  };

  bool has_room() const;
  void ask(const std::string& name);

  const Host host_;
  const Ask ask_;
  std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::size_t pending_ = 0;
};

}  // namespace keel::access
