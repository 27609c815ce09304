// A commitlog in a temporary folder, and ways to mistreat its files.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <keel/conformance/storage_driver.hpp>
#include <keel/storage.hpp>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "support/plugin_rig.hpp"
#include "support/results.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {

inline constexpr std::uint64_t kib = 1024;
/// A few hundred KiB then make several segments, each with several runs.
inline constexpr std::string_view small_files = R"(
segment_size = "64KiB"
checkpoint_size = "16KiB"
)";

inline std::string read_file(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void write_file(const std::filesystem::path& file, std::string_view bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

/// In place, so that a mapping of the file sees it.
inline void flip_bit(const std::filesystem::path& file, std::uint64_t byte) {
  std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
  const int old = stream.seekg(static_cast<std::streamoff>(byte)).get();
  stream.seekp(static_cast<std::streamoff>(byte)).put(static_cast<char>(old ^ 1));
}

struct CommitLogStore : conformance::StorageDriver {
  CommitLogStore() { time = plugins.now_ms(); }
  ~CommitLogStore() { close(); }

  /// So that the log is synced only when a test, a checkpoint or the close asks for it.
  std::string flush_interval = "1h";

  Result<std::unique_ptr<Storage>> try_open(std::string_view settings = {}) {
    // Under sync flush the files would be longer than their records.
    const char* flush =
        settings.find("flush =") == std::string_view::npos ? "flush = 'async'\n" : "";
    return plugins.create<Storage>(
        "storage.commitlog", "path = '" + path.string() + "'\nflush_interval = '" + flush_interval +
                                 "'\n" + flush + std::string(settings));
  }

  void open(std::string_view settings = {}) {
    close();
    storage = must(try_open(settings));
  }

  void close() { storage.reset(); }

  /// Leaves the marker as a killed process would.
  void crash() {
    const std::string marker = read_file(path / "synced");
    close();
    write_file(path / "synced", marker);
  }

  void advance(std::int64_t milliseconds) {
    plugins.advance(milliseconds);
    time = plugins.now_ms();
  }

  /// Oldest first.
  std::vector<std::filesystem::path> files_in(std::string_view folder) const {
    std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(path / folder),
                                             {});
    std::ranges::sort(files);
    return files;
  }

  static Position position_of(const std::filesystem::path& file) {
    return std::stoull(file.stem());
  }

  void flip_bit_at(Position position) const {
    auto segments = files_in("log");
    std::erase_if(segments, [&](const auto& file) { return position_of(file) > position; });
    flip_bit(segments.back(), position - position_of(segments.back()));
  }

  bool logged(std::string_view text) const { return plugins.log().find(text) != std::string::npos; }

  PluginRig plugins;
  TempDir temporary;
  std::filesystem::path path = temporary.path() / "new" / "store";
};

}  // namespace keel::test
