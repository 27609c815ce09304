// A broker has one storage, which may wrap another, and so on.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "node/plan.hpp"

namespace keel::node {

/// The name of the storage that this one wraps.
std::optional<std::string_view> wrapped_by(const PlannedPlugin& storage);

/// From the innermost outwards. Fails unless that takes in every storage of the plan.
Result<std::vector<const PlannedPlugin*>> storage_chain(const Plan& plan);

}  // namespace keel::node
