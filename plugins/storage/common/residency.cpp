#include "common/residency.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace keel::storage {
namespace {

constexpr std::size_t max_probe_bytes = std::size_t{2} << 20;
constexpr std::size_t smallest_page_bytes = 4096;

/// How many of the first bytes are in memory. There are at most `max_probe_bytes`.
std::size_t resident_prefix(std::string_view bytes) {
  static const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % page_bytes;
  std::array<unsigned char, max_probe_bytes / smallest_page_bytes + 2> pages{};
  if (mincore(const_cast<char*>(bytes.data() - lead), lead + bytes.size(), pages.data()) != 0) {
    return bytes.size();
  }
  const std::size_t resident =
      std::ranges::find_if(pages, [](unsigned char page) { return (page & 1) == 0; }) -
      pages.begin();
  return std::min(std::max(resident * page_bytes, lead) - lead, bytes.size());
}

}  // namespace

bool Residency::holds_first(const Layout& layout, std::span<const QueueEntry> entries) {
  const Position start = entries.front().position;
  const Position limit = start + probe_bytes_;
  const Position needed = std::min(start + entries.front().size, limit);
  if (needed <= resident_until_) return true;

  entries = entries.first(std::min(entries.size(), probe_entries_));
  const QueueEntry& last = entries[count_before(entries, limit) - 1];
  resident_until_ =
      start + resident_prefix(layout.bytes_at(start, std::min(last.position + last.size, limit)));
  probe_entries_ = 2 * entries.size() + 32;
  probe_bytes_ = std::min(2 * probe_bytes_, max_probe_bytes);
  return needed <= resident_until_;
}

}  // namespace keel::storage
