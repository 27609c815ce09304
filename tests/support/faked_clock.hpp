#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <keel/types.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {

/// Sets the wall clock of the processes that are given its environment, through libfaketime. Their
/// monotonic clock runs on, as it does when an operator or NTP sets the time.
class FakedClock {
 public:
  FakedClock() { set_offset(0); }

  std::vector<std::string> environment() const {
    const char* asan_options = std::getenv("ASAN_OPTIONS");
    return {"LD_PRELOAD=" + find_library(), "FAKETIME_TIMESTAMP_FILE=" + file().string(),
            "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "FAKETIME_FORCE_MONOTONIC_FIX=0",
            // AddressSanitizer would otherwise insist on being loaded first.
            fmt::format("ASAN_OPTIONS={} verify_asan_link_order=0",
                        asan_options == nullptr ? "" : asan_options)};
  }

  /// From the true time, in whole seconds.
  void set_offset(TimeMs offset) const {
    // It is renamed into place, so that no process reads half a file.
    write_file(folder_.path() / "next", fmt::format("{:+}\n", offset / 1'000));
    std::filesystem::rename(folder_.path() / "next", file());
  }

 private:
  std::filesystem::path file() const { return folder_.path() / "offset"; }

  static std::string find_library() {
    std::vector<std::filesystem::path> folders(std::filesystem::directory_iterator{"/usr/lib"}, {});
    if (const char* conda = std::getenv("CONDA_PREFIX"))
      folders.push_back(std::filesystem::path{conda} / "lib");
    for (const std::filesystem::path& folder : folders) {
      const std::filesystem::path library = folder / "faketime/libfaketimeMT.so.1";
      std::error_code ignored;
      if (std::filesystem::exists(library, ignored)) return library;
    }
    throw std::runtime_error("libfaketime is missing. Install it, or run ./dev test.");
  }

  TempDir folder_;
};

}  // namespace keel::test
