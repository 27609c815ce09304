// An archive keeps immutable objects by name. What they hold, and for how long, is the broker's
// business.
#pragma once

#include <cstdint>
#include <keel/function_ref.hpp>
#include <keel/plugin.hpp>
#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel {

/// Every archive accepts objects and names up to these limits.
inline constexpr std::size_t max_object_bytes = std::size_t{1} << 30;
inline constexpr std::size_t max_object_name_bytes = 200;

struct ArchiveTraits {
  /// For people: a folder or a URL, with no secret in it.
  std::string location;
  /// The objects are files that this machine writes. The broker then keeps room for one on the
  /// log's disk, and a backup copies them.
  bool is_folder = false;
};

struct ListedObject {
  std::string_view name;
  std::uint64_t size = 0;
};

/// A name consists of lower-case letters, digits, `-` and `/`. No part between slashes is empty.
///
/// Ownership: other processes may use the same objects at the same time.
/// Threading: any thread, many at once. Calls may wait, but each ends within a limited time.
/// Failure: `not_found` says only that the object does not exist. It is never given for an archive
/// that cannot be reached, or that refuses the call.
class Archive {
 public:
  virtual ~Archive() = default;

  virtual ArchiveTraits traits() const = 0;

  /// Stores the object durably. Nobody ever sees a part of it, but after an error it may exist.
  /// The broker uses a name again only for the same bytes.
  virtual Status put(std::string_view name, std::string_view bytes) = 0;

  /// Gives exactly `size` bytes, which is above zero. Fails with `damaged` if the object is
  /// shorter.
  virtual Result<std::string> read(std::string_view name, std::uint64_t offset,
                                   std::size_t size) = 0;

  /// Visits, in any order, each object whose name starts with `prefix`. That includes every one
  /// whose `put` had returned before this call.
  virtual Status list(std::string_view prefix, FunctionRef<void(const ListedObject&)> visit) = 0;

  /// Succeeds also if there is no such object.
  virtual Status remove(std::string_view name) = 0;

  /// The node is stopping. Calls that wait, now or later, should fail soon.
  virtual void interrupt() {}
};

/// `create` is a function: Result<std::unique_ptr<Archive>>(Host). It checks the settings, and
/// neither contacts nor writes anything, so a broker starts while its archive is down.
template <auto create>
const keel_plugin* archive_plugin(const About& about) {
  return detail::describe_factory<Archive, create>(KEEL_PLUGIN_ARCHIVE, about);
}

}  // namespace keel
