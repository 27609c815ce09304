#include "broker/archive/extent_cache.hpp"

#include <algorithm>

namespace keel::broker {

ExtentCache::ExtentCache(MemoryBudget& memory)
    : memory_(memory), capacity_(std::min(memory.limit() / 8, std::size_t{128} << 20)) {}

SharedExtent ExtentCache::nearest(std::uint64_t object, std::uint64_t from) {
  const std::scoped_lock lock{mutex_};
  auto found = by_key_.upper_bound({object, from});
  if (found == by_key_.begin() || (--found)->first.first != object) return nullptr;
  uses_.splice(uses_.begin(), uses_, found->second);
  return found->second->second;
}

void ExtentCache::add(std::uint64_t object, SharedExtent extent) {
  const Key key{object, extent->start};
  const std::size_t size = extent->bytes.size();
  const std::scoped_lock lock{mutex_};
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    if (found->second->second->bytes.size() >= size) return;
    drop(found->second);
  }
  while (!uses_.empty() && bytes_ + size > capacity_) drop(std::prev(uses_.end()));
  uses_.emplace_front(key, std::move(extent));
  by_key_.emplace(key, uses_.begin());
  bytes_ += size;
  memory_.charge(size);
}

void ExtentCache::drop(Uses::iterator use) {
  bytes_ -= use->second->bytes.size();
  memory_.release(use->second->bytes.size());
  by_key_.erase(use->first);
  uses_.erase(use);
}

}  // namespace keel::broker
