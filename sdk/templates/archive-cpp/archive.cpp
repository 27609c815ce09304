// [archive.my_plugin] keeps each object as a file in one folder. Replace the four calls with those
// of your own object store. <keel/archive.hpp> has the rules.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <keel/archive.hpp>
#include <system_error>

namespace {

namespace fs = std::filesystem;

constexpr std::array settings{keel_setting{.name = "path",
                                           .type = KEEL_SETTING_TEXT,
                                           .default_value = R"("archive")",
                                           .help = "A folder that exists, for the objects."}};

keel::Error failure(const std::string& action, const fs::path& path, int number = errno) {
  return {keel::Cause::io, "cannot " + action + " " + path.string() + ": " +
                               std::generic_category().message(number)};
}

std::string replaced(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

keel::Status sync_path(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  keel::Status synced = file >= 0 && fsync(file) == 0 ? keel::Status{} : failure("sync", path);
  if (file >= 0) close(file);
  return synced;
}

/// The broker calls it from many threads at once. Each call may wait, for a limited time.
class FlatFolder final : public keel::Archive {
 public:
  explicit FlatFolder(fs::path folder) : folder_(std::move(folder)) {}

  keel::ArchiveTraits traits() const override { return {.location = folder_, .is_folder = true}; }

  /// Once this succeeds, the broker deletes its own copy. So the object must survive a power cut.
  keel::Status put(std::string_view name, std::string_view bytes) override {
    const fs::path partial = file_of(name) += ".partial";
    std::ofstream out{partial, std::ios::binary};
    out << bytes;
    out.close();
    if (!out) return failure("write", partial);
    if (keel::Status synced = sync_path(partial); !synced) return synced;
    if (rename(partial.c_str(), file_of(name).c_str()) != 0) return failure("rename", partial);
    return sync_path(folder_);
  }

  keel::Result<std::string> read(std::string_view name, std::uint64_t offset,
                                 std::size_t size) override {
    const fs::path file = file_of(name);
    std::ifstream in{file, std::ios::binary};
    // Only an object that is known to be absent is `not_found`. Any other failure may pass.
    if (!in && errno == ENOENT)
      return keel::Error{keel::Cause::not_found, file.string() + " does not exist"};
    std::string bytes(size, '\0');
    if (in.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)))
      return bytes;
    if (in.eof()) return keel::Error{keel::Cause::damaged, file.string() + " is too short"};
    return failure("read", file);
  }

  keel::Status list(std::string_view prefix,
                    keel::FunctionRef<void(const keel::ListedObject&)> visit) override {
    std::error_code error;
    for (fs::directory_iterator entry{folder_, error}, end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = replaced(entry->path().filename(), '_', '/');
      if (!name.starts_with(prefix) || name.ends_with(".partial")) continue;
      const std::uintmax_t size = entry->file_size(error);
      if (error == std::errc::no_such_file_or_directory) continue;  // It was just removed.
      if (error) break;
      visit({name, size});
    }
    return error ? failure("list", folder_, error.value()) : keel::Status{};
  }

  keel::Status remove(std::string_view name) override {
    const fs::path file = file_of(name);
    return unlink(file.c_str()) == 0 || errno == ENOENT ? keel::Status{} : failure("remove", file);
  }

 private:
  /// No name has an underscore or a dot.
  fs::path file_of(std::string_view name) const {
    return folder_ / replaced(std::string{name}, '/', '_');
  }

  fs::path folder_;
};

/// This only reads the settings, so that a broker can start while its archive is down.
keel::Result<std::unique_ptr<keel::Archive>> create(keel::Host host) {
  return {std::make_unique<FlatFolder>(host.text("path"))};
}

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::archive_plugin<create>({.name = "my_plugin",
                                       .version = "0.1",
                                       .summary = "Keeps old messages in one folder.",
                                       .settings = settings});
}
