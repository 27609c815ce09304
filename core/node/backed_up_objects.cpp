#include "node/backed_up_objects.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace keel::node {
namespace {

Error backup_failure(std::string_view deed, const std::filesystem::path& path,
                     std::error_code code = {errno, std::generic_category()}) {
  const bool is_full = code == std::errc::no_space_on_device;
  return {is_full ? Cause::no_space : Cause::io,
          fmt::format("cannot {} {}: {}. {}", deed, path.string(), code.message(),
                      is_full ? "Free some space on that disk, or back up to another."
                              : "Check the backup's path, its permissions and its disk.")};
}

Status sync_path(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return backup_failure("open", path);
  Status synced = ::fsync(descriptor) == 0 ? Status{} : backup_failure("sync", path);
  ::close(descriptor);
  return synced;
}

}  // namespace

std::filesystem::path BackedUpObjects::path_of(std::string_view name) const {
  std::string file{name};
  std::ranges::replace(file, '/', '.');
  return folder_ / file;
}

Status BackedUpObjects::put(std::string_view name, std::string_view bytes) {
  std::error_code failure;
  std::filesystem::create_directory(folder_, failure);
  if (failure) return backup_failure("create", folder_, failure);
  // A draft that a crash has left may have been given a hard link since, so it is not written
  // again.
  const std::filesystem::path draft = folder_ / "draft";
  std::filesystem::remove(draft, failure);
  std::ofstream file{draft, std::ios::binary};
  file.write(bytes.data(), std::ssize(bytes));
  if (file) file.close();
  Status status = file ? sync_path(draft) : backup_failure("write", draft);
  if (status && ::rename(draft.c_str(), path_of(name).c_str()) != 0) {
    status = backup_failure("rename", draft);
  }
  if (status) return sync_path(folder_);
  std::filesystem::remove(draft, failure);
  return status;
}

Result<std::string> BackedUpObjects::read(std::string_view name, std::uint64_t offset,
                                          std::size_t size) {
  const std::filesystem::path path = path_of(name);
  std::ifstream file{path, std::ios::binary};
  if (!file && errno == ENOENT) return Error{Cause::not_found, path.string() + " is missing."};
  if (!file) return backup_failure("open", path);
  std::string bytes(size, '\0');
  if (file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    return bytes;
  }
  if (file.bad()) return backup_failure("read", path);
  return Error{Cause::damaged, path.string() + " was cut."};
}

Status BackedUpObjects::list(std::string_view prefix,
                             FunctionRef<void(const ListedObject&)> visit) {
  std::error_code failure;
  std::filesystem::directory_iterator entry{folder_, failure};
  if (failure == std::errc::no_such_file_or_directory) return {};
  for (; !failure && entry != std::filesystem::directory_iterator{}; entry.increment(failure)) {
    std::string name = entry->path().filename();
    std::ranges::replace(name, '.', '/');
    const std::uintmax_t size = entry->file_size(failure);
    if (failure) return backup_failure("read", entry->path(), failure);
    if (name.starts_with(prefix)) visit({name, size});
  }
  return failure ? backup_failure("list", folder_, failure) : Status{};
}

Status BackedUpObjects::remove(std::string_view name) {
  std::error_code failure;
  std::filesystem::remove(path_of(name), failure);
  return failure ? backup_failure("delete", path_of(name), failure) : Status{};
}

Status BackedUpObjects::check_has_room(std::uint64_t bytes) const {
  const std::filesystem::path backup = folder_.parent_path();
  std::error_code failure;
  const std::uintmax_t free = std::filesystem::space(backup, failure).available;
  if (failure) return backup_failure("measure", backup, failure);
  if (bytes <= free) return {};
  return Error{Cause::no_space,
               fmt::format("the backup needs {} more bytes for the archive, but the disk of {} has "
                           "{} free. Free some space on that disk, or back up to another.",
                           bytes, backup.string(), free)};
}

}  // namespace keel::node
