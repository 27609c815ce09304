// What a disk holds for certain, and what it has only been asked to hold.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reliability/seeds.hpp"

namespace keel::test {

/// A file or a folder. It promises no more than POSIX does: a sync covers this one inode, and
/// nothing else is kept in order.
class Inode {
 public:
  using Ptr = std::shared_ptr<Inode>;

  explicit Inode(bool is_folder) : is_folder_(is_folder) {}

  void write(std::uint64_t offset, std::string_view bytes);
  void resize(std::uint64_t size);
  std::uint64_t size() const { return edits_.empty() ? bytes_.size() : edits_.back().size_after; }

  /// Removes the entry `from` and adds `to`, in one step. Either name may be empty.
  void relink(const std::string& from, const std::string& to, const Ptr& inode);
  /// As a running program sees it. Null if there is none.
  Ptr entry(const std::string& name) const;

  void sync();
  /// As Linux does after a failed sync.
  void forget_unsynced() { edits_.clear(); }
  /// Keeps a random part of all that was not synced here and below, and writes it out at `path`.
  void lose_power(Dice& dice, const std::filesystem::path& path);

 private:
  /// With no bytes, it only sets the size.
  struct Edit {
    std::uint64_t offset;
    std::string bytes;
    std::uint64_t size_after;
  };
  struct Relink {
    std::string from;
    std::string to;
    Ptr inode;
  };
  using Entries = std::map<std::string, Ptr>;

  static void apply(const Relink& relink, Entries& entries);
  void tear(Dice& dice);

  bool is_folder_;
  std::string bytes_;
  std::vector<Edit> edits_;
  Entries entries_;
  std::vector<Relink> relinks_;
};

}  // namespace keel::test
