#pragma once

#include <keel/archive.hpp>
#include <keel/host.hpp>
#include <keel/services/inspecting.hpp>
#include <map>
#include <mutex>
#include <set>
#include <vector>

namespace keel::broker {

/// Calls the archive plugin, and keeps track of how that goes. It gives `damaged` for an object
/// that is missing or cut short, and `io` for every other failure. It never gives `not_found`,
/// which would make a reader skip.
///
/// Threading: any thread.
class WatchedArchive {
 public:
  WatchedArchive(Archive& archive, Host host);

  const ArchiveTraits& traits() const { return traits_; }

  Status put(std::string_view name, std::string_view bytes);
  Status remove(std::string_view name);
  /// The sizes of the objects, by name.
  Result<std::map<std::string, std::uint64_t>> list(std::string_view prefix);
  void interrupt() { archive_.interrupt(); }

  /// While the archive is down, one read a second tries it, and the others fail at once.
  Result<std::string> read(std::string_view name, std::uint64_t offset, std::size_t size);

  /// Remembers the object for operators, and gives the error for its reader.
  Error report_damage(std::string_view name, std::string_view what);
  std::vector<std::string> damaged_objects() const;
  void forget_damage(const std::string& name);

  /// Fills in the location, the longest call, the damage, and the fault if reads are failing.
  ArchiveState state() const;
  /// Lets reads through again, since the archive has answered some other call.
  void forget_read_fault();

 private:
  template <typename Call>
  auto watch(const Call& call);
  Error failure(std::string_view action, const Error& reason) const;

  Archive& archive_;
  const ArchiveTraits traits_;
  Host host_;
  const Counter uploads_;
  const Counter uploaded_bytes_;
  const Counter reads_;
  const Counter read_bytes_;
  const Counter removals_;
  const Counter errors_;

  mutable std::mutex mutex_;
  /// When each call that is under way began.
  std::multiset<TimeMs> calls_;
  Status read_fault_;
  TimeMs next_read_ = 0;
  /// By object.
  std::map<std::string, std::string> damage_;
};

}  // namespace keel::broker
