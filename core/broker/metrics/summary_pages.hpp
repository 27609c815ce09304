// Cuts a list of summaries into pages that bound a worker's time and a reply's size.
#pragma once

#include <keel/services/summaries.hpp>
#include <span>

#include "common/limits.hpp"

namespace keel::broker {

/// How many names `fill_page` needs, to tell whether another page follows.
inline constexpr std::size_t names_per_page = max_page_entries + 1;

/// Calls `add(name, entries)` for each name that fits. That returns how many members, queues or
/// other parts it has added, and the page ends once they are many.
template <typename Entry>
SummaryPage<Entry> fill_page(std::span<const std::string> names, const auto& add) {
  constexpr std::size_t max_parts = 10'000;
  SummaryPage<Entry> page;
  std::size_t parts = 0;
  std::size_t taken = 0;
  while (taken < std::min(names.size(), max_page_entries) && parts < max_parts)
    parts += add(names[taken++], page.entries);
  if (taken < names.size()) page.next = names[taken - 1];
  return page;
}

}  // namespace keel::broker
