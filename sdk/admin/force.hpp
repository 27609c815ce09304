// Refusals that the caller can override by asking again with `force`.
#pragma once

#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel::admin {

inline constexpr std::string_view force_hint =
    " To go ahead anyway, force the change (--force on the command line).";

/// `reason` is whole sentences that say what would be lost.
inline Error needs_force(const std::string& reason) {
  return {Cause::forbidden, reason + std::string{force_hint}};
}

/// Whether `needs_force` made this error. Any other with its cause is a lack of rights.
inline bool is_overridden_by_force(const Error& error) {
  return error.cause == Cause::forbidden && error.message.ends_with(force_hint);
}

}  // namespace keel::admin
