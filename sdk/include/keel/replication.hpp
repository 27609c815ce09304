// A replication plugin decides whether this broker may write, and when a record is committed.
#pragma once

#include <cstdint>
#include <keel/plugin.hpp>
#include <keel/result.hpp>
#include <keel/storage.hpp>
#include <keel/types.hpp>

namespace keel {

/// The broker, as its replication plugin sees it.
///
/// Threading: any thread. `lead` and `follow` have one caller at a time, and are not called from
/// inside `Replication::stored`.
class ReplicationListener {
 public:
  /// Rebuilds the broker's state from the log and lets it write. `epoch` is higher than any there.
  virtual Status lead(Epoch epoch) = 0;

  /// Stops the broker from writing, and fails the sends that wait. No append follows its return.
  virtual void follow() = 0;

  /// Everything below `end` may now be acknowledged and delivered.
  virtual void committed(Position end) = 0;

 protected:
  ~ReplicationListener() = default;
};

/// Ownership: the storage and the listener outlive `stop`, after which it must call neither.
class Replication {
 public:
  virtual ~Replication() = default;

  /// The broker follows until it is told to lead, which may happen inside this call.
  virtual Status start(Storage& storage, ReplicationListener& listener) = 0;

  /// [any thread, in any order] This broker's own log meets its flush mode below `end`.
  /// Must not block.
  virtual void stored(Position end) = 0;

  virtual void stop() = 0;
};

/// `create` is a function: Result<std::unique_ptr<Replication>>(Host).
template <auto create>
const keel_plugin* replication_plugin(const About& about) {
  return detail::describe_factory<Replication, create>(KEEL_PLUGIN_REPLICATION, about);
}

}  // namespace keel
