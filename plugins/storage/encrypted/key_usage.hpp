#pragma once

#include <keel/storage.hpp>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "key_ring.hpp"

namespace keel::encrypted {

/// The record of which keys the log needs, so that a start can refuse a key file that lacks one
/// without reading the log. It is kept at the front of the inner storage's note:
///
///   written through [storage.encrypted]
///   KEY_ID POSITION        for each key: none of its records lies at or past that position
///   (an empty line, and then the note of the layers above)
///
/// A key is noted before its first record is stored. So after a crash or a truncation the note
/// may name a key too many, but never one too few.
///
/// Threading: any thread.
class KeyUsage {
 public:
  explicit KeyUsage(Storage& inner) : inner_(inner) {}

  /// Refuses a log that was written without encryption.
  Status load();

  KeyIds needed() const;

  /// Call it before each append, with the keys of that append. It waits for the disk only if they
  /// differ from the keys of the append before.
  Status use(const KeyIds& ids);
  /// Call it once the log has been emptied.
  Status clear();

  std::string outer_note() const;
  Status keep_outer_note(std::string_view note);

 private:
  using Ends = std::map<KeyId, Position>;

  /// For a log whose note was lost, or that a replica copied while it lacked this plugin.
  Status find_keys_in_log();
  Status write(Ends ends, std::string_view outer_note);

  Storage& inner_;
  mutable std::mutex mutex_;
  /// The keys of the last append have `end_of_log`.
  Ends ends_;
  KeyIds in_use_;
  std::string outer_note_;
};

}  // namespace keel::encrypted
