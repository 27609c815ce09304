// For a batch from many callers, of which only some items are allowed. `checks` has one entry for
// each item of the whole batch.
#pragma once

#include <keel/result.hpp>
#include <span>
#include <vector>

namespace keel {

template <typename Item>
std::vector<Item> only_allowed(std::span<const Item> items, const std::vector<Status>& checks) {
  std::vector<Item> allowed;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (checks[i]) allowed.push_back(items[i]);
  }
  return allowed;
}

/// Puts the refusals back among the outcomes of the allowed items.
template <typename T>
std::vector<Result<T>> with_refusals(std::vector<Result<T>> outcomes,
                                     const std::vector<Status>& checks) {
  std::vector<Result<T>> all;
  all.reserve(checks.size());
  auto next = outcomes.begin();
  for (const Status& allowed : checks)
    all.push_back(allowed ? std::move(*next++) : allowed.error());
  return all;
}

}  // namespace keel
