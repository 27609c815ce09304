#pragma once

#include <keel/services/membership.hpp>
#include <map>

#include "common/listed_link.hpp"

namespace keel::remoting {

/// The gRPC consumers that an access point has listed over one connection. Each has a session.
///
/// Threading: the connection's thread.
class ListedMembers {
 public:
  Status renew(Membership& membership, const Caller& caller, std::uint64_t key,
               const Member& member, TimeMs now, ListedLink::OnUnsubscribe on_unsubscribe) {
    constexpr std::size_t max_members = 100'000;
    auto known = by_key_.find(key);
    if (known == by_key_.end()) {
      if (by_key_.size() == max_members) {
        return Error{Cause::limit_reached,
                     "this access point has listed 100,000 consumers. Spread them over more."};
      }
      const Result<SessionId> session = membership.open_session(
          caller, std::make_shared<ListedLink>(member.client, std::move(on_unsubscribe)));
      if (!session) return session.error();
      known = by_key_.emplace(key, Entry{*session}).first;
    }
    known->second.renewed_at = now;
    return membership.heartbeat(caller, known->second.session,
                                {.client_id = member.client_id, .consumers = {member.role}});
  }

  void remove(Membership& membership, std::uint64_t key) {
    if (const auto entry = by_key_.extract(key)) membership.close_session(entry.mapped().session);
  }

  /// Removes those that were last renewed before `time`.
  void remove_older(Membership& membership, TimeMs time) {
    std::erase_if(by_key_, [&](const auto& entry) {
      const bool is_old = entry.second.renewed_at < time;
      if (is_old) membership.close_session(entry.second.session);
      return is_old;
    });
  }

  bool empty() const { return by_key_.empty(); }

 private:
  struct Entry {
    SessionId session = 0;
    TimeMs renewed_at = 0;
  };

  std::map<std::uint64_t, Entry> by_key_;
};

}  // namespace keel::remoting
