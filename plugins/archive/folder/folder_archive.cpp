// [archive.folder] keeps each object as a file. Other machines may share the folder.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <keel/archive.hpp>
#include <random>
#include <system_error>
#include <utility>

#include "common/object_names.hpp"

namespace keel::archive {
namespace {

namespace fs = std::filesystem;

/// Holds the files that are being written. No object's name has a dot.
constexpr const char* partial_folder = ".partial";

/// A writer locks its file, but only after creating it, and some mounts do not share locks.
constexpr std::chrono::minutes least_abandoned_age{1};

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int operator*() const { return number_; }

 private:
  int number_;
};

Error file_error(std::string_view action, const fs::path& path, int number = errno) {
  const bool is_full = number == ENOSPC || number == EDQUOT;
  return {is_full ? Cause::no_space : Cause::io,
          fmt::format("cannot {} {}: {}. {}", action, path.string(),
                      std::generic_category().message(number),
                      is_full ? "Make room on the archive's disk."
                              : "Check path under [archive.folder], and that Keel may use it.")};
}

bool means_absent(int number) { return number == ENOENT || number == ENOTDIR; }

Descriptor open_folder(const fs::path& folder) {
  return Descriptor{open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

Status sync_folder(const fs::path& folder) {
  const Descriptor opened = open_folder(folder);
  if (!opened || fsync(*opened) != 0) return file_error("sync", folder);
  return {};
}

Status make_folders(const fs::path& folder) {
  if (open_folder(folder)) return {};
  if (errno != ENOENT) return file_error("open", folder);
  if (Status made = make_folders(folder.parent_path()); !made) return made;
  if (mkdir(folder.c_str(), 0750) != 0 && errno != EEXIST) return file_error("create", folder);
  return sync_folder(folder.parent_path());
}

Status write_durably(const Descriptor& file, const fs::path& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(*file, bytes.data(), bytes.size()));
    if (written < 0) return file_error("write", path);
    bytes.remove_prefix(written);
  }
  if (fsync(*file) != 0) return file_error("sync", path);
  // Archived bytes are seldom read, and would push the log out of the page cache.
  posix_fadvise(*file, 0, 0, POSIX_FADV_DONTNEED);
  return {};
}

class FolderArchive final : public Archive {
 public:
  explicit FolderArchive(fs::path root) : root_(std::move(root)) {}

  ArchiveTraits traits() const override { return {.location = root_, .is_folder = true}; }

  Status put(std::string_view name, std::string_view bytes) override {
    if (Status valid = check_put(name, bytes); !valid) return valid;
    const fs::path target = root_ / name;
    for (const fs::path& folder : {root_ / partial_folder, target.parent_path()}) {
      if (Status made = make_folders(folder); !made) return made;
    }
    remove_abandoned_files();

    std::random_device random;
    const fs::path partial =
        root_ / partial_folder / fmt::format("{:08x}{:08x}", random(), random());
    const Descriptor file{open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640)};
    if (!file) return file_error("create", partial);
    flock(*file, LOCK_EX | LOCK_NB);
    Status stored = write_durably(file, target, bytes);
    if (stored && rename(partial.c_str(), target.c_str()) != 0)
      stored = file_error("create", target);
    if (!stored) unlink(partial.c_str());

    // Another writer may have made one of these folders, and not synced it yet.
    for (fs::path folder = target; stored && folder != root_;) {
      folder = folder.parent_path();
      stored = sync_folder(folder);
    }
    return stored;
  }

  Result<std::string> read(std::string_view name, std::uint64_t offset, std::size_t size) override {
    if (const Status valid = check_read(name, offset, size); !valid) return valid.error();
    const fs::path path = root_ / name;
    const Result<Descriptor> file = open_object(name);
    if (!file) return file.error();
    struct stat about{};
    if (fstat(**file, &about) != 0) return file_error("read", path);
    if (!S_ISREG(about.st_mode)) return missing(name);
    if (std::cmp_less(about.st_size, offset + size)) return too_short(path.string(), offset, size);

    std::string bytes(size, '\0');
    for (std::size_t done = 0; done < size;) {
      const ssize_t got = TEMP_FAILURE_RETRY(
          pread(**file, bytes.data() + done, size - done, static_cast<off_t>(offset + done)));
      if (got < 0) return file_error("read", path);
      if (got == 0) return too_short(path.string(), offset, size);
      done += got;
    }
    return bytes;
  }

  Status list(std::string_view prefix, FunctionRef<void(const ListedObject&)> visit) override {
    if (!is_name_prefix(prefix)) return {};
    if (Status refreshed = refresh_folders_of(prefix); !refreshed) return refreshed;
    remove_abandoned_files();
    return list_folder(std::string{prefix.substr(0, prefix.rfind('/') + 1)}, prefix, visit);
  }

  Status remove(std::string_view name) override {
    if (Status valid = check_name(name); !valid) return valid;
    if (Status refreshed = refresh_folders_of(name); !refreshed) return refreshed;
    const fs::path path = root_ / name;
    if (unlink(path.c_str()) == 0 || means_absent(errno) || errno == EISDIR) return {};
    return file_error("remove", path);
  }

 private:
  Error missing(std::string_view name) const {
    return {Cause::not_found, fmt::format("{} does not exist.", (root_ / name).string())};
  }

  /// An NFS client remembers that a name was absent, until the folder that holds it is opened.
  /// This also tells a root that cannot be used from an object that does not exist.
  Status refresh_folders_of(std::string_view name) const {
    if (!open_folder(root_) && errno != ENOENT) return file_error("open", root_);
    for (std::size_t end = 0; (end = name.find('/', end + 1)) != std::string_view::npos;)
      open_folder(root_ / name.substr(0, end));
    return {};
  }

  Result<Descriptor> open_object(std::string_view name) const {
    const fs::path path = root_ / name;
    constexpr int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    if (Descriptor file{open(path.c_str(), flags)}) return file;
    if (const Status refreshed = refresh_folders_of(name); !refreshed) return refreshed.error();
    Descriptor file{open(path.c_str(), flags)};
    if (file) return file;
    return means_absent(errno) ? missing(name) : file_error("open", path);
  }

  /// `folder` is empty or ends with a slash. Others may remove files meanwhile.
  Status list_folder(const std::string& folder, std::string_view prefix,
                     FunctionRef<void(const ListedObject&)> visit) const {
    std::error_code failure;
    for (fs::directory_iterator entry{root_ / folder, failure}, end; !failure && entry != end;
         entry.increment(failure)) {
      const std::string name = folder + entry->path().filename().string();
      if (!name.starts_with(prefix) || !is_object_name(name)) continue;
      struct stat about{};
      if (stat(entry->path().c_str(), &about) != 0 && errno != ENOENT)
        return file_error("list", entry->path());
      if (S_ISREG(about.st_mode)) visit({name, static_cast<std::uint64_t>(about.st_size)});
      if (!S_ISDIR(about.st_mode)) continue;
      if (Status listed = list_folder(name + '/', prefix, visit); !listed) return listed;
    }
    if (!failure || means_absent(failure.value())) return {};
    return file_error("list", root_ / folder, failure.value());
  }

  /// Removes what crashed writers left. A failure is ignored, since a later call tries again.
  void remove_abandoned_files() const {
    const auto written_before = fs::file_time_type::clock::now() - least_abandoned_age;
    std::error_code failure;
    for (fs::directory_iterator entry{root_ / partial_folder, failure}, end;
         !failure && entry != end; entry.increment(failure)) {
      std::error_code vanished;
      if (entry->last_write_time(vanished) > written_before || vanished) continue;
      const Descriptor file{open(entry->path().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
      if (file && (flock(*file, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK))
        unlink(entry->path().c_str());
    }
  }

  const fs::path root_;
};

constexpr std::array folder_settings{keel_setting{
    .name = "path",
    .type = KEEL_SETTING_TEXT,
    .default_value = R"("archive")",
    .help = "The folder for the archived objects. All replicas of a broker group must share it."}};

Result<std::unique_ptr<Archive>> create_folder_archive(Host host) {
  const std::string_view path = host.text("path");
  if (path.empty()) {
    return Error{Cause::invalid_argument,
                 R"(path is empty. Name a folder, as in path = "/var/lib/keel/archive".)"};
  }
  fs::path root = fs::absolute(path);
  if (!root.has_filename()) root = root.parent_path();
  return {std::make_unique<FolderArchive>(std::move(root))};
}

}  // namespace
}  // namespace keel::archive

const keel_plugin* keel_plugin_entry() {
  return keel::archive_plugin<keel::archive::create_folder_archive>(
      {.name = "folder",
       .version = KEEL_VERSION,
       .summary = "Keeps old messages in a folder.",
       .settings = keel::archive::folder_settings});
}
