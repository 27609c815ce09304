#pragma once

#include "authoring/fixture.hpp"
#include "operations/fixture.hpp"
#include "operations/reloadable_broker.hpp"

namespace keel::test {

/// The table of a sample plugin, such as "interceptor.quick".
inline std::string sample_table(std::string title, std::string_view settings = {}) {
  const std::string table = title;
  std::ranges::replace(title, '.', '_');
  return fmt::format("[{}]\nlibrary = '{}'\n{}\n", table, sample(title), settings);
}

}  // namespace keel::test
