#pragma once

#include <string_view>

namespace keel {

/// The note of a whole store that has been a slave since it last led. A master that starts on such
/// a store has been promoted.
inline constexpr std::string_view followed_note = "followed";

}  // namespace keel
