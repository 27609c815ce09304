#pragma once

#include <condition_variable>
#include <cstdint>
#include <keel/memory.hpp>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace keel::broker {

/// A checked and unsealed range of one object's contents.
struct Extent {
  std::uint64_t start = 0;
  std::string bytes;

  std::uint64_t end() const { return start + bytes.size(); }
  bool covers(std::uint64_t from, std::uint64_t to) const { return start <= from && to <= end(); }
};

using SharedExtent = std::shared_ptr<const Extent>;

/// Keeps the extents that were used last. Nothing in it goes stale, since objects never change.
///
/// Threading: any thread.
class ExtentCache {
 public:
  explicit ExtentCache(MemoryBudget& memory);
  ~ExtentCache() { memory_.release(bytes_); }

  std::size_t capacity() const { return capacity_; }

  /// The object's last extent that starts at or before `from`. It may end before that, or be null.
  SharedExtent nearest(std::uint64_t object, std::uint64_t from);

  /// The newest extent is kept even if it alone is larger than the cache.
  void add(std::uint64_t object, SharedExtent extent);

  /// Waits until nobody else fetches from this start, and keeps the others waiting for as long as
  /// the result lives. They then find in the cache what they would have fetched too.
  [[nodiscard]] std::shared_ptr<void> take_turn(std::uint64_t object, std::uint64_t start);

 private:
  using Key = std::pair<std::uint64_t, std::uint64_t>;
  using Uses = std::list<std::pair<Key, SharedExtent>>;

  void drop(Uses::iterator use);

  MemoryBudget& memory_;
  const std::size_t capacity_;

  std::mutex mutex_;
  /// The most recent is first.
  Uses uses_;
  std::map<Key, Uses::iterator> by_key_;
  std::size_t bytes_ = 0;
  std::set<Key> being_fetched_;
  std::condition_variable fetch_ended_;
};

}  // namespace keel::broker
