#pragma once

#include "broker/archive/extent_cache.hpp"
#include "broker/archive/object_format.hpp"
#include "broker/archive/watched_archive.hpp"

namespace keel::broker {

/// What all readers of archived objects share.
struct ObjectSource {
  ObjectSource(Archive& plugin, const Storage& log, MemoryBudget& memory, Host host)
      : archive(plugin, host), storage(log), cache(memory) {}

  WatchedArchive archive;
  /// It unseals the blocks.
  const Storage& storage;
  ExtentCache cache;
};

/// With `forbidden`, a read fails with `busy` unless the cache has its bytes.
enum class Fetching : std::uint8_t { allowed, forbidden };

/// The contents of one object, as bytes that have been checked and unsealed.
///
/// Threading: one thread at a time.
class ObjectContents {
 public:
  ObjectContents(ObjectSource& source, ArchivedObject object, Fetching fetching);

  const ArchivedObject& object() const { return object_; }
  const ObjectSections& sections() const { return sections_; }

  /// The bytes from `from` up to `to`, which stay valid for as long as `held` is not changed. It
  /// first looks in `held`. If it has to fetch, it may read ahead up to `useful_end`.
  Result<std::string_view> view(std::uint64_t from, std::uint64_t to, SharedExtent& held,
                                std::uint64_t useful_end = 0);

  /// Does nothing if the range would take too much of the cache.
  Status prefetch(std::uint64_t from, std::uint64_t to);

  /// Fetches and checks all of the object, past the cache. No later call fetches anything.
  Status load_whole();

  Error damage(std::string_view what) const {
    return source_.archive.report_damage(object_.name, what);
  }

 private:
  Result<SharedExtent> find_or_fetch(std::uint64_t from, std::uint64_t to,
                                     std::uint64_t useful_end);
  /// Extends `extent`, which ends at a block's end, to at least `to`.
  Status fetch_onto(Extent& extent, std::uint64_t to);

  ObjectSource& source_;
  const ArchivedObject object_;
  const ObjectSections sections_;
  const std::uint64_t cache_key_;
  const Fetching fetching_;
  SharedExtent whole_;
};

/// For an object that has no row.
Result<ObjectLayout> read_layout(WatchedArchive& archive, std::string_view name,
                                 std::uint64_t object_bytes);

}  // namespace keel::broker
