// The rows that say what is in the archive. The order of each `fields` list is part of the store's
// format.
#pragma once

#include <keel/storage.hpp>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "broker/state/codec.hpp"

namespace keel::broker {

/// An object holds one stretch of the log, for all topics with one retention period.
struct ObjectKey {
  TimeMs period = 0;
  Position start = 0;

  auto operator<=>(const ObjectKey&) const = default;
  static auto fields(auto& k) { return std::tie(k.period, k.start); }
};

/// All that is needed to find the parts of an object. archive/object_format.hpp explains them.
struct ObjectLayout {
  SealKey seal_key = 0;
  std::uint32_t stored_block_bytes = 0;
  std::uint32_t queue_bytes = 0;
  std::uint32_t queues = 0;
  std::uint32_t messages = 0;
  std::uint32_t keys = 0;

  static auto fields(auto& l) {
    return std::tie(l.seal_key, l.stored_block_bytes, l.queue_bytes, l.queues, l.messages, l.keys);
  }
};

struct ArchivedObject {
  /// It is LINEAGE/WRITER/STRETCH-SERIAL. A restored backup starts a new lineage, and each epoch's
  /// leader is a new writer.
  std::string name = {};
  Position end = 0;
  /// The log times of its first and last message.
  TimeMs earliest = 0;
  TimeMs latest = 0;
  std::uint64_t bytes = 0;
  ObjectLayout layout = {};

  static auto fields(auto& o) {
    return std::tie(o.name, o.end, o.earliest, o.latest, o.bytes, o.layout);
  }
};

// These two give the start of an object's name, with the slash.
inline std::string lineage_of(std::string_view name) {
  return std::string{name.substr(0, name.find('/') + 1)};
}
inline std::string writer_of(std::string_view name) {
  return std::string{name.substr(0, name.rfind('/') + 1)};
}

/// The empty object by which replicas know that they see a writer's archive. None is ever deleted.
inline std::string marker_of(std::string_view writer) { return std::string{writer} + "marker"; }

/// Where a topic's objects are. From each key's position up to the next key's, they have that key's
/// period.
struct ArchivedTopic {
  std::vector<ObjectKey> spans = {};

  bool is_sound() const { return !spans.empty(); }
  static auto fields(auto& t) { return std::tie(t.spans); }
};

struct ArchiveProgress {
  /// While this is set, no replica deletes the log at or past `archived_to`.
  bool is_used = false;
  Position archived_to = 0;
  /// Both are empty until a leader has reached the archive.
  std::string lineage = {};
  std::string writer = {};

  static auto fields(auto& p) { return std::tie(p.is_used, p.archived_to, p.lineage, p.writer); }
};

/// Adds up the objects' sizes.
struct ObjectTotals {
  void add(const ObjectKey& /*key*/, const ArchivedObject& object) {
    bytes_by_lineage[lineage_of(object.name)] += object.bytes;
    bytes_by_seal_key[object.layout.seal_key] += object.bytes;
  }
  void remove(const ObjectKey& /*key*/, const ArchivedObject& object) {
    const auto subtract = [&](auto& totals, const auto& key) {
      totals[key] -= object.bytes;
      if (totals[key] == 0) totals.erase(key);
    };
    subtract(bytes_by_lineage, lineage_of(object.name));
    subtract(bytes_by_seal_key, object.layout.seal_key);
  }
  void replace(const ObjectKey& key, const ArchivedObject& before, const ArchivedObject& after) {
    add(key, after);
    remove(key, before);
  }

  std::map<std::string, std::uint64_t> bytes_by_lineage;
  std::map<SealKey, std::uint64_t> bytes_by_seal_key;
};

}  // namespace keel::broker
