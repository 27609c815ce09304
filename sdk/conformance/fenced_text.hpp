#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <string_view>

namespace keel::conformance {

/// A text placed just before an unreadable page, so that reading past its end, or after it is
/// freed, crashes.
class FencedText {
 public:
  explicit FencedText(std::string_view text) {
    const auto page = static_cast<std::size_t>(getpagesize());
    size_ = (text.size() / page + 1) * page;
    start_ = static_cast<char*>(
        mmap(nullptr, size_ + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start_, size_, PROT_READ | PROT_WRITE);
    char* const first = start_ + size_ - text.size();
    view_ = {first, text.copy(first, text.size())};
  }
  FencedText(const FencedText&) = delete;
  FencedText& operator=(const FencedText&) = delete;
  ~FencedText() { mprotect(start_, size_, PROT_NONE); }

  std::string_view view() const { return view_; }

 private:
  char* start_;
  std::size_t size_;
  std::string_view view_;
};

}  // namespace keel::conformance
