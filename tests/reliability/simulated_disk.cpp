#include "reliability/simulated_disk.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <limits>
#include <mutex>

#include "reliability/disk_image.hpp"
#include "support/files.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {

struct SimulatedDisk::Parts {
  static constexpr int immortal = std::numeric_limits<int>::max();

  /// Null outside the simulated folder.
  Inode::Ptr find(const std::filesystem::path& path) const {
    if (!path.native().starts_with(root.native())) return nullptr;
    Inode::Ptr inode = image;
    for (const auto& name : path.lexically_relative(root)) {
      if (inode && name != "." && !name.empty()) inode = inode->entry(name);
    }
    return inode;
  }

  void boot() { write_file(boot_id, fmt::format("{:036}\n", ++boots)); }

  TempDir temporary;
  std::filesystem::path root = canonical(temporary.path()) / "disk";
  std::filesystem::path boot_id = temporary.path() / "boot_id";
  int boots = 0;
  std::mutex mutex;
  Inode::Ptr image = std::make_shared<Inode>(true);
  std::atomic<int> calls_left = immortal;
  std::atomic<bool> fails_next_sync = false;
};

namespace {

std::atomic<SimulatedDisk::Parts*> watched_disk = nullptr;

std::filesystem::path path_of(int descriptor) {
  std::error_code not_a_file;
  return watched_disk ? std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor),
                                                      not_a_file)
                      : std::filesystem::path{};
}

/// Makes the real `call`. If it changes the simulated inode at `path`, `note` gets that inode.
long watch(const std::filesystem::path& path, const auto& call, const auto& note) {
  SimulatedDisk::Parts* const disk = watched_disk;
  if (disk == nullptr) return call();
  std::unique_lock lock{disk->mutex};
  const Inode::Ptr inode = disk->find(path);
  if (!inode) {
    lock.unlock();
    return call();
  }
  if (disk->calls_left.fetch_sub(1) <= 0) {
    errno = EIO;
    return -1;
  }
  const long result = call();
  if (result >= 0) note(*inode);
  return result;
}

int create(const std::filesystem::path& path, bool is_folder, const auto& call) {
  return static_cast<int>(watch(path.parent_path(), call, [&](Inode& folder) {
    if (!folder.entry(path.filename())) {
      folder.relink({}, path.filename(), std::make_shared<Inode>(is_folder));
    }
  }));
}

int sync_inode(int descriptor, long system_call) {
  const std::filesystem::path path = path_of(descriptor);
  SimulatedDisk::Parts* const disk = watched_disk;
  if (disk == nullptr) return static_cast<int>(syscall(system_call, descriptor));

  const bool fails = path.extension() == ".log" && disk->fails_next_sync.exchange(false);
  const long result = watch(
      path, [] { return 0L; },
      [&](Inode& inode) { fails ? inode.forget_unsynced() : inode.sync(); });
  if (fails) errno = EIO;
  return fails ? -1 : static_cast<int>(result);
}

}  // namespace

SimulatedDisk::SimulatedDisk() : parts_(std::make_unique<Parts>()) {
  create_directory(parts_->root);
  parts_->boot();
  watched_disk = parts_.get();
}

SimulatedDisk::~SimulatedDisk() { watched_disk = nullptr; }

const std::filesystem::path& SimulatedDisk::path() const { return parts_->root; }
void SimulatedDisk::die_after(int calls) { parts_->calls_left = calls; }
bool SimulatedDisk::is_dead() const { return parts_->calls_left < 0; }
void SimulatedDisk::fail_one_sync() { parts_->fails_next_sync = true; }
void SimulatedDisk::keep_page_cache() { parts_->calls_left = Parts::immortal; }

void SimulatedDisk::cut_power(Dice& dice) {
  watched_disk = nullptr;
  remove_all(parts_->root);
  parts_->image->lose_power(dice, parts_->root);
  parts_->boot();
  parts_->calls_left = Parts::immortal;
  watched_disk = parts_.get();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
#define KEEL_INTERPOSED extern "C" __attribute__((visibility("default")))

KEEL_INTERPOSED int open(const char* path, int flags, ...) {
  const SimulatedDisk::Parts* const disk = watched_disk;
  if (disk != nullptr && std::string_view{path}.ends_with("/random/boot_id")) {
    path = disk->boot_id.c_str();
  }
  if ((flags & O_CREAT) == 0) return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags));

  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return create(path, false, [&] { return syscall(SYS_openat, AT_FDCWD, path, flags, mode); });
}

KEEL_INTERPOSED int mkdir(const char* path, mode_t mode) noexcept {
  return create(path, true, [&] { return syscall(SYS_mkdirat, AT_FDCWD, path, mode); });
}

KEEL_INTERPOSED int unlink(const char* name) noexcept {
  const std::filesystem::path path = name;
  return static_cast<int>(watch(
      path.parent_path(), [&] { return syscall(SYS_unlinkat, AT_FDCWD, name, 0); },
      [&](Inode& folder) { folder.relink(path.filename(), {}, nullptr); }));
}

KEEL_INTERPOSED int rename(const char* from, const char* to) noexcept {
  const std::filesystem::path path = from;
  return static_cast<int>(watch(
      path.parent_path(), [&] { return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0); },
      [&](Inode& folder) {
        folder.relink(path.filename(), std::filesystem::path{to}.filename(),
                      folder.entry(path.filename()));
      }));
}

KEEL_INTERPOSED ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  long written = 0;
  return watch(
      path_of(descriptor),
      [&] { return written = syscall(SYS_pwrite64, descriptor, data, size, offset); },
      [&](Inode& file) {
        file.write(offset, {static_cast<const char*>(data), static_cast<std::size_t>(written)});
      });
}

KEEL_INTERPOSED int ftruncate(int descriptor, off_t size) noexcept {
  return static_cast<int>(watch(
      path_of(descriptor), [&] { return syscall(SYS_ftruncate, descriptor, size); },
      [&](Inode& file) { file.resize(size); }));
}

KEEL_INTERPOSED int fallocate(int descriptor, int mode, off_t offset, off_t size) {
  return static_cast<int>(watch(
      path_of(descriptor), [&] { return syscall(SYS_fallocate, descriptor, mode, offset, size); },
      [&](Inode& file) { file.resize(std::max<std::uint64_t>(file.size(), offset + size)); }));
}

KEEL_INTERPOSED int fdatasync(int descriptor) { return sync_inode(descriptor, SYS_fdatasync); }
KEEL_INTERPOSED int fsync(int descriptor) { return sync_inode(descriptor, SYS_fsync); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace keel::test
