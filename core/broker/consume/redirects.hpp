// The rules for a reader whose offsets are out of date, after a reset, a lost tail or a deletion.
//
// A reply can be lost, so the reader is sent to the target until one of its pulls goes there. Even
// then some clients go on committing their old offset, so until the reader has left those behind,
// it can commit only what it has been given since.
#pragma once

#include <algorithm>
#include <optional>

#include "broker/log/writer.hpp"

namespace keel::broker {

inline std::optional<Redirect> find_redirect(const State& state, const OffsetHolder& holder) {
  const Redirect* row = holder.client_id.empty() ? state.resets.find(holder.reader)
                                                 : state.member_redirects.find(holder);
  return row == nullptr ? std::nullopt : std::optional{*row};
}

/// Nothing erases the row.
inline void stage_redirect(Writer& writer, const OffsetHolder& holder,
                           const std::optional<Redirect>& redirect) {
  const State& state = writer.state();
  if (holder.client_id.empty()) {
    redirect ? writer.put(state.resets, holder.reader, *redirect)
             : writer.erase(state.resets, holder.reader);
  } else if (redirect && !redirect->is_followed) {
    writer.put(state.member_redirects, holder, *redirect);
  } else {
    // A broadcasting member commits nothing, so it is done once it has followed.
    writer.erase(state.member_redirects, holder);
  }
}

/// Where a pull must go instead of `wanted`, if anywhere.
inline std::optional<QueueOffset> detour(const Redirect& redirect, QueueOffset wanted,
                                         QueueBounds bounds) {
  const QueueOffset target = std::clamp(redirect.target, bounds.start, bounds.end);
  const bool is_sound = redirect.allows_earlier ? wanted <= target : wanted == target;
  return redirect.is_followed || is_sound ? std::nullopt : std::optional{target};
}

/// What the row becomes after a pull that was let through.
inline std::optional<Redirect> after_pull(Redirect redirect, QueueOffset wanted) {
  // The application has gone back by its own choice, and may commit there.
  if (redirect.is_followed && !redirect.allows_earlier && wanted < redirect.target) return {};
  redirect.is_followed = true;
  return redirect;
}

/// Whether a commit may stem from before the redirect. `pulled_to` is where the latest pull ended.
inline bool is_stale(const Redirect& redirect, QueueOffset next, QueueOffset pulled_to) {
  if (next < redirect.target) return !redirect.allows_earlier;
  return next > redirect.target && (!redirect.is_followed || next > pulled_to);
}

}  // namespace keel::broker
