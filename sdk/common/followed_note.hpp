#pragma once

#include <string_view>

namespace keel {

/// The note of a whole store that has been a slave since it last led. A master that starts on such
/// a store has been promoted.
inline constexpr std::string_view followed_note = "followed";

/// Ends the note while a log is being cut back to a promoted master's. The broker then refuses to
/// drop messages, which the master before may have acknowledged.
inline constexpr std::string_view promotion_cut_mark = "+promotion cut";

}  // namespace keel
