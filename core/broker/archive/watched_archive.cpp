#include "broker/archive/watched_archive.hpp"

#include <ranges>

#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs pause_after_failed_read_ms = 1'000;
constexpr std::size_t max_remembered_damage = 16;

}  // namespace

WatchedArchive::WatchedArchive(Archive& archive, Host host)
    : archive_(archive),
      traits_(archive.traits()),
      host_(host),
      uploads_(host.counter("archive_uploads", "Objects that were put in the archive.")),
      uploaded_bytes_(host.counter("archive_uploaded_bytes", "Bytes put in the archive.")),
      reads_(host.counter("archive_reads", "Ranges that were fetched from the archive.")),
      read_bytes_(host.counter("archive_read_bytes", "Bytes fetched from the archive.")),
      removals_(host.counter("archive_removed_objects", "Objects deleted from the archive.")),
      errors_(host.counter("archive_errors", "Calls to the archive that failed.")) {}

template <typename Call>
auto WatchedArchive::watch(const Call& call) {
  std::unique_lock lock{mutex_};
  const auto began = calls_.insert(host_.steady_ms());
  lock.unlock();
  auto outcome = call();
  lock.lock();
  calls_.erase(began);
  if (!outcome) errors_.add();
  return outcome;
}

Error WatchedArchive::failure(std::string_view action, const Error& reason) const {
  return fail(Cause::io, "cannot {} the archive {}: {}", action, traits_.location, reason.message);
}

Status WatchedArchive::put(std::string_view name, std::string_view bytes) {
  const Status stored = watch([&] { return archive_.put(name, bytes); });
  if (!stored) return failure("write to", stored.error());
  if (!bytes.empty()) uploads_.add();
  uploaded_bytes_.add(bytes.size());
  return {};
}

Status WatchedArchive::remove(std::string_view name) {
  const Status removed = watch([&] { return archive_.remove(name); });
  if (!removed) return failure("delete from", removed.error());
  removals_.add();
  return {};
}

Result<std::map<std::string, std::uint64_t>> WatchedArchive::list(std::string_view prefix) {
  std::map<std::string, std::uint64_t> sizes;
  const Status listed = watch([&] {
    return archive_.list(
        prefix, [&](const ListedObject& object) { sizes.emplace(object.name, object.size); });
  });
  if (!listed && listed.error().cause != Cause::not_found) return failure("list", listed.error());
  return sizes;
}

Result<std::string> WatchedArchive::read(std::string_view name, std::uint64_t offset,
                                         std::size_t size) {
  if (const std::scoped_lock lock{mutex_}; !read_fault_) {
    if (host_.steady_ms() < next_read_) return read_fault_.error();
    next_read_ = std::numeric_limits<TimeMs>::max();  // Until this read has its answer.
  }
  Result<std::string> bytes = watch([&] { return archive_.read(name, offset, size); });
  const bool has_answered =
      bytes || bytes.error().cause == Cause::not_found || bytes.error().cause == Cause::damaged;
  if (!has_answered) {
    const std::scoped_lock lock{mutex_};
    read_fault_ = failure("read from", bytes.error());
    next_read_ = host_.steady_ms() + pause_after_failed_read_ms;
    return read_fault_.error();
  }
  forget_read_fault();
  if (!bytes && bytes.error().cause == Cause::not_found) return report_damage(name, "is missing");
  if (!bytes || bytes->size() != size) return report_damage(name, "is cut short");
  reads_.add();
  read_bytes_.add(size);
  return bytes;
}

void WatchedArchive::forget_read_fault() {
  const std::scoped_lock lock{mutex_};
  read_fault_ = {};
}

Error WatchedArchive::report_damage(std::string_view name, std::string_view what) {
  Error error = fail(Cause::damaged,
                     "object {} of the archive {} {}. Put it back from a backup, or move its "
                     "readers past it with `keel group reset`.",
                     name, traits_.location, what);
  const std::scoped_lock lock{mutex_};
  if (damage_.size() < max_remembered_damage && damage_.emplace(name, error.message).second)
    host_.error(error.message);
  return error;
}

std::vector<std::string> WatchedArchive::damaged_objects() const {
  const std::scoped_lock lock{mutex_};
  const auto names = std::views::keys(damage_);
  return {names.begin(), names.end()};
}

void WatchedArchive::forget_damage(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  damage_.erase(name);
}

ArchiveState WatchedArchive::state() const {
  ArchiveState state{.location = traits_.location};
  const std::scoped_lock lock{mutex_};
  if (!calls_.empty()) state.longest_call_ms = host_.steady_ms() - *calls_.begin();
  if (!read_fault_) state.fault = read_fault_.error().message;
  for (const auto& [name, message] : damage_) state.damage.push_back(message);
  return state;
}

}  // namespace keel::broker
