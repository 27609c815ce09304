// Reads a retention as it is typed.
#pragma once

#include <keel/result.hpp>
#include <string>

namespace keel::cli {

/// Each gives a value for admin::RetentionChange, which is empty for "default".
Result<std::string> parse_retention_time(const std::string& typed);
Result<std::string> parse_retention_size(const std::string& typed);

}  // namespace keel::cli
