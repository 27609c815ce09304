// Every call that this plugin makes to the file system. Errors name the file, the cause and the
// fix; a full disk is `no_space`, a lack of descriptors `limit_reached`, and all else `io`.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/shared_bytes.hpp"

namespace keel::storage {

/// Owns a descriptor.
class File {
 public:
  enum class Mode : std::uint8_t { read, write_or_create };
  enum class Lock : std::uint8_t { exclusive, shared };

  static Result<File> open(std::string path, Mode mode);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  Result<std::uint64_t> size() const;
  /// The first few hundred bytes: all of a small file.
  Result<std::string> read_start() const;
  /// Fills `buffer` from `offset` on, and returns the part that the file had bytes for.
  Result<std::string_view> read_at(std::uint64_t offset, std::span<char> buffer) const;
  /// A read-only mapping that outlives the descriptor. It may be longer than the file, but
  /// reading that part raises SIGBUS.
  Result<SharedBytes> map(std::size_t size) const;

  /// On failure, any part of the bytes may have been written.
  Status write_at(std::uint64_t offset, std::string_view bytes) const;
  /// Takes disk space ahead of the writes, where the file system can.
  Status allocate(std::uint64_t offset, std::uint64_t size) const;
  Status truncate(std::uint64_t size) const;
  /// Waits until that range has been handed to the disk. That does not make it durable.
  Status write_back(std::uint64_t offset, std::uint64_t size) const;
  /// Makes the contents survive a power cut. For the name, sync the folder.
  Status sync() const;
  /// False if another open file holds the lock. It ends with the descriptor.
  Result<bool> try_lock(Lock kind = Lock::exclusive) const;

 private:
  File(std::string path, int descriptor);

  std::string path_;
  int descriptor_;
};

/// An error of this header with another fix, for a file that is not in the store.
Error with_fix(const Error& error, std::string_view fix);

bool file_exists(const std::string& path);
Result<SharedBytes> map_file(const std::string& path);
Status sync_file(const std::string& path);
/// After a power cut the file is whole, old or new. It is new once its folder has been synced.
Status replace_file(const std::string& path, std::string_view bytes);
Status rename_file(const std::string& from, const std::string& to);
Status remove_file(const std::string& path);

/// Creates it and its parents where they are missing, durably.
Status create_folder(const std::string& path);
Status sync_folder(const std::string& path);
Result<std::vector<std::string>> list_folder(const std::string& path);
Result<std::uint64_t> free_bytes(const std::string& folder);

}  // namespace keel::storage
