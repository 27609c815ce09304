#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keel::admin {

/// One thing that is wrong with a cluster.
struct Finding {
  std::string_view problem;
  std::string subject;
  std::string evidence;
  std::string fix;
};

using Findings = std::vector<Finding>;

}  // namespace keel::admin
