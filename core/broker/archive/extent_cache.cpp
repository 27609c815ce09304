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
  // A message that fills the cache must leave the index that leads to it, or it is never found
  // here.
  while (bytes_ + size > capacity_ && bytes_ > capacity_ / 8) drop(std::prev(uses_.end()));
  uses_.emplace_front(key, std::move(extent));
  by_key_.emplace(key, uses_.begin());
  bytes_ += size;
  memory_.charge(size);
}

std::shared_ptr<void> ExtentCache::take_turn(std::uint64_t object, std::uint64_t start) {
  const Key key{object, start};
  std::unique_lock waiting{mutex_};
  fetch_ended_.wait(waiting, [&] { return being_fetched_.insert(key).second; });
  waiting.unlock();
  return {this, [key](ExtentCache* cache) {
            const std::scoped_lock lock{cache->mutex_};
            cache->being_fetched_.erase(key);
            cache->fetch_ended_.notify_all();
          }};
}

void ExtentCache::drop(Uses::iterator use) {
  bytes_ -= use->second->bytes.size();
  memory_.release(use->second->bytes.size());
  by_key_.erase(use->first);
  uses_.erase(use);
}

}  // namespace keel::broker
