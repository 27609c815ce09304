#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <string_view>

namespace keel::storage {

/// Bytes on the heap or in a mapped file, which stay there for as long as anyone holds a copy.
struct SharedBytes {
  std::shared_ptr<const char> data;
  std::size_t size = 0;
  /// Only for a mapped file, any part of which can turn into zeros at any time, because the file is
  /// cut or the disk cannot read it. The flag is set before zeros take the place of a whole page.
  const std::atomic<bool>* page_loss = nullptr;

  bool is_mapped() const { return page_loss != nullptr; }
  bool has_lost_pages() const { return is_mapped() && page_loss->load(); }
  std::string_view view() const { return {data.get(), size}; }
};

/// Aligned for any number, and not cleared, so that pages cost nothing until they are written.
inline std::shared_ptr<char> allocate_bytes(std::size_t size) {
  return {static_cast<char*>(::operator new(size)), [](char* data) { ::operator delete(data); }};
}

}  // namespace keel::storage
