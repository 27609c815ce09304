#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <keel/result.hpp>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace keel::encrypted {

using Key = std::array<unsigned char, 32>;
/// Computed from a key, so that every replica gives the key the same id.
using KeyId = std::uint32_t;
using KeyIds = std::set<KeyId>;

/// As eight hex digits.
std::string key_name(KeyId id);

/// The keys of a key file, which has one on each line. It forgets no key while the process runs.
/// No error quotes the file.
///
/// Threading: `reload` and `in_file` have one caller at a time. Any thread may call the rest.
class KeyRing {
 public:
  explicit KeyRing(std::string_view path) : path_(path) {}
  ~KeyRing();

  /// An error changes nothing.
  Status reload();

  const std::string& path() const { return path_; }
  /// The file's last key, which encrypts.
  KeyId newest() const { return newest_.load(); }
  const std::vector<KeyId>& in_file() const { return in_file_; }

  bool has(KeyId id) const;
  /// The key that encrypts the records that have this id and salt.
  Result<Key> derive(KeyId id, std::string_view salt) const;
  Error lacks(KeyId id) const;
  Error lacks_for_archive(KeyId id) const;

 private:
  const std::string path_;
  std::vector<KeyId> in_file_;
  std::atomic<KeyId> newest_ = 0;
  mutable std::mutex mutex_;
  std::map<KeyId, Key> keys_;
  mutable std::map<std::pair<KeyId, std::string>, Key> derived_;
};

}  // namespace keel::encrypted
