// Where in a log its slaves were promoted. A promoted master tells the name servers, and they tell
// the master that it replaced, which can then count what only its own log holds.
#pragma once

#include <keel/result.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace keel::routing {

/// A list of promotions reads "RANK:POSITION,RANK:POSITION", oldest first. It keeps the last 16.
std::string with_promotion(std::string_view promotions, Epoch rank, Position position);

/// The list that ends the version of a master's registration. It may be empty.
std::string_view promotions_in(std::string_view version);

/// Refuses a master that has had the `refused` promotions, up to `rank`, because the one at
/// `address` has had more.
Error superseded_by(std::string_view name, std::string_view address, std::string_view promotions,
                    Epoch rank, std::string_view refused);

/// The same if both have `rank`, since each was promoted without having followed the other.
Error rivalled_by(std::string_view name, std::string_view address, std::string_view promotions,
                  Epoch rank, std::string_view refused);

/// These two read those messages, which are all that a name server sends back. The first is true
/// only for `superseded_by`.
bool tells_of_promotion(std::string_view refusal);
std::optional<Position> promotion_position_in(std::string_view refusal);

}  // namespace keel::routing
