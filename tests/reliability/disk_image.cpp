#include "reliability/disk_image.hpp"

#include <algorithm>
#include <utility>

#include "support/files.hpp"

namespace keel::test {

void Inode::write(std::uint64_t offset, std::string_view bytes) {
  edits_.push_back({offset, std::string{bytes}, std::max(size(), offset + bytes.size())});
}

void Inode::resize(std::uint64_t size) { edits_.push_back({0, {}, size}); }

void Inode::relink(const std::string& from, const std::string& to, const Ptr& inode) {
  relinks_.push_back({from, to, inode});
}

void Inode::apply(const Relink& relink, Entries& entries) {
  entries.erase(relink.from);
  if (!relink.to.empty()) entries[relink.to] = relink.inode;
}

Inode::Ptr Inode::entry(const std::string& name) const {
  Entries visible = entries_;
  for (const Relink& relink : relinks_) apply(relink, visible);
  return visible[name];
}

void Inode::sync() {
  for (const Relink& relink : std::exchange(relinks_, {})) apply(relink, entries_);
  for (const Edit& edit : std::exchange(edits_, {})) {
    bytes_.resize(edit.size_after);
    bytes_.replace(edit.offset, edit.bytes.size(), edit.bytes);
  }
}

/// The size, and each sector, is as it was after some number of the edits.
void Inode::tear(Dice& dice) {
  constexpr std::uint64_t sector_bytes = 512;
  const int odds_of_lag = dice.one_in(2) ? 1 : 1 + dice.below(20);
  const auto edits_kept = [&] {
    return dice.one_in(odds_of_lag) ? dice.below(edits_.size() + 1) : edits_.size();
  };
  const std::size_t kept_for_size = edits_kept();
  const std::uint64_t size =
      kept_for_size == 0 ? bytes_.size() : edits_[kept_for_size - 1].size_after;

  std::map<std::uint64_t, std::size_t> kept_for_sector;
  for (std::size_t index = 0; index < edits_.size(); ++index) {
    const Edit& edit = edits_[index];
    if (edit.bytes.empty() && index < kept_for_size) bytes_.resize(edit.size_after);
    const std::uint64_t end = edit.offset + edit.bytes.size();
    for (std::uint64_t at = edit.offset; at < end;) {
      const std::uint64_t count = std::min(end - at, sector_bytes - (at % sector_bytes));
      if (index < kept_for_sector.try_emplace(at / sector_bytes, edits_kept()).first->second) {
        bytes_.resize(std::max(bytes_.size(), at + count));
        bytes_.replace(at, count, edit.bytes, at - edit.offset, count);
      }
      at += count;
    }
  }
  bytes_.resize(size);
}

void Inode::lose_power(Dice& dice, const std::filesystem::path& path) {
  if (!is_folder_) {
    if (!dice.one_in(4)) tear(dice);
    edits_.clear();
    write_file(path, bytes_);
    return;
  }
  std::erase_if(relinks_, [&](const Relink&) { return dice.one_in(2); });
  sync();
  std::filesystem::create_directory(path);
  for (auto& [name, inode] : entries_) {
    // A lost rename can leave one file under two names, which become two files here.
    if (!inode->is_folder_) inode = std::make_shared<Inode>(*inode);
    inode->lose_power(dice, path / name);
  }
}

}  // namespace keel::test
