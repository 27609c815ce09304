#include "commitlog/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "commitlog/mappings.hpp"

namespace keel::storage {
namespace {

// Messages may be private, so other users get no access.
constexpr mode_t file_permissions = 0640;
constexpr mode_t folder_permissions = 0750;

std::string_view fix_for(int code) {
  switch (code) {
    case EACCES:
    case EPERM:
    case EROFS:
    case ENOTDIR:
      return "Set storage.commitlog.path to a folder that this user can write, or change the "
             "folder's permissions.";
    case ENOENT:
      return "Check storage.commitlog.path, and that nothing else deletes files there.";
    case ENOSPC:
    case EDQUOT:
      return "Free some disk space, or lower storage.commitlog.retention or retention_size.";
    case EMFILE:
    case ENFILE:
      return "Raise the limit on open files (ulimit -n).";
    case EFBIG:
      return "Raise the limit on file size (ulimit -f), or lower storage.commitlog.segment_size.";
    case ENOMEM:
      return "Raise vm.max_map_count or the limit on address space (ulimit -v).";
    default:
      return "Check the disk and the kernel's log.";
  }
}

Cause cause_of(int code) {
  if (code == ENOSPC || code == EDQUOT) return Cause::no_space;
  return code == EMFILE || code == ENFILE ? Cause::limit_reached : Cause::io;
}

/// Describes errno.
Error failure(std::string_view action, std::string_view path) {
  const int code = errno;
  return {cause_of(code), fmt::format("cannot {} {}: {}. {}", action, path,
                                      std::generic_category().message(code), fix_for(code))};
}

template <typename Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

}  // namespace

File::File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Result<File> File::open(std::string path, Mode mode) {
  const int flags = O_CLOEXEC | (mode == Mode::read ? O_RDONLY : O_RDWR | O_CREAT);
  const int descriptor =
      uninterrupted([&] { return ::open(path.c_str(), flags, file_permissions); });
  if (descriptor < 0) return failure(mode == Mode::read ? "open" : "write", path);
  return File(std::move(path), descriptor);
}

Result<std::uint64_t> File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) return failure("examine", path_);
  return static_cast<std::uint64_t>(status.st_size);
}

Result<std::string> File::read_start() const {
  std::string text(512, '\0');
  const ssize_t got =
      uninterrupted([&] { return ::pread(descriptor_, text.data(), text.size(), 0); });
  if (got < 0) return failure("read", path_);
  text.resize(got);
  return text;
}

Result<std::string_view> File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t got = uninterrupted([&] {
      return ::pread(descriptor_, buffer.data() + filled, buffer.size() - filled,
                     static_cast<off_t>(offset + filled));
    });
    if (got < 0) return failure("read", path_);
    if (got == 0) break;
    filled += got;
  }
  return std::string_view{buffer.data(), filled};
}

Result<SharedBytes> File::map(std::size_t size) const {
  if (size == 0) return SharedBytes{};
  void* data = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor_, 0);
  if (data == MAP_FAILED) return failure("map", path_);
  return adopt_mapping(data, size);
}

Status File::write_at(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = uninterrupted([&] {
      return ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    if (written < 0) return failure("write", path_);
    bytes.remove_prefix(written);
    offset += written;
  }
  return {};
}

Status File::allocate(std::uint64_t offset, std::uint64_t size) const {
  const int result = uninterrupted([&] {
    return ::fallocate(descriptor_, 0, static_cast<off_t>(offset), static_cast<off_t>(size));
  });
  return result == 0 || errno == EOPNOTSUPP ? Status() : failure("extend", path_);
}

Status File::truncate(std::uint64_t size) const {
  const int result =
      uninterrupted([&] { return ::ftruncate(descriptor_, static_cast<off_t>(size)); });
  return result == 0 ? Status() : failure("shorten", path_);
}

Status File::write_back(std::uint64_t offset, std::uint64_t size) const {
  constexpr unsigned and_wait =
      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  const int result = uninterrupted([&] {
    return ::sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                             and_wait);
  });
  return result == 0 || errno == ENOSYS ? Status() : failure("sync", path_);
}

Status File::sync() const {
  const int result = uninterrupted([&] { return ::fdatasync(descriptor_); });
  return result == 0 ? Status() : failure("sync", path_);
}

Result<bool> File::try_lock(Lock kind) const {
  if (::flock(descriptor_, (kind == Lock::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return failure("lock", path_);
}

Error with_fix(const Error& error, std::string_view fix) {
  // Each fix is one sentence, and comes last.
  return {error.cause,
          fmt::format("{}. {}", error.message.substr(0, error.message.rfind(". ")), fix)};
}

bool file_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

Result<SharedBytes> map_file(const std::string& path) {
  const Result<File> file = File::open(path, File::Mode::read);
  if (!file) return file.error();
  const Result<std::uint64_t> size = file->size();
  if (!size) return size.error();
  return file->map(*size);
}

Status sync_file(const std::string& path) {
  const Result<File> file = File::open(path, File::Mode::read);
  return file ? file->sync() : file.error();
}

Status replace_file(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".tmp";
  const Result<File> file = File::open(draft, File::Mode::write_or_create);
  if (!file) return file.error();
  Status status = file->truncate(0);
  if (status) status = file->write_at(0, bytes);
  if (status) status = file->sync();
  if (status) status = rename_file(draft, path);
  if (!status) ::unlink(draft.c_str());
  return status;
}

Status rename_file(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? Status() : failure("rename", from);
}

Status remove_file(const std::string& path) {
  return ::unlink(path.c_str()) == 0 || errno == ENOENT ? Status() : failure("delete", path);
}

Status create_folder(const std::string& path) {
  if (file_exists(path)) return {};
  const std::string parent = parent_of(path);
  if (errno == ENOENT && parent != path) {
    if (Status created = create_folder(parent); !created) return created;
  }
  if (::mkdir(path.c_str(), folder_permissions) != 0 && errno != EEXIST) {
    return failure("create the folder", path);
  }
  return sync_folder(parent);
}

Status sync_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  return folder && ::fsync(::dirfd(folder.get())) == 0 ? Status() : failure("sync", path);
}

Result<std::vector<std::string>> list_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  if (!folder) return failure("list", path);
  std::vector<std::string> names;
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(folder.get());
    if (entry == nullptr) break;
    names.emplace_back(entry->d_name);
  }
  if (errno != 0) return failure("list", path);
  return names;
}

Result<std::uint64_t> free_bytes(const std::string& folder) {
  struct statvfs disk{};
  if (::statvfs(folder.c_str(), &disk) != 0) return failure("examine the disk of", folder);
  return std::uint64_t{disk.f_bavail} * disk.f_frsize;
}

}  // namespace keel::storage
