#include "cli/framework/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "kernel/text.hpp"

namespace keel::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

void print_line(std::string_view line) { std::puts(kernel::escape_controls(line).c_str()); }

void print_error(std::string_view line) {
  fmt::print(stderr, "keel: {}\n", kernel::escape_controls(line));
}

Status flush_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return {};
  return Error{Cause::io,
               "cannot write to standard output: " + std::generic_category().message(errno)};
}

Progress::Progress(std::string verb, std::string unit)
    : verb_(std::move(verb)), unit_(std::move(unit)), is_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (must_erase_) std::fputs(erase_line.data(), stderr);
}

void Progress::operator()(std::int64_t done, std::int64_t total) {
  using std::chrono::milliseconds;
  const auto now = std::chrono::steady_clock::now();
  if (now - shown_ < (is_terminal_ ? milliseconds{250} : milliseconds{5'000})) return;
  shown_ = now;
  must_erase_ = is_terminal_;
  fmt::print(stderr, "{}{} {}{} {}{}", is_terminal_ ? erase_line : "", verb_, done,
             total == 0 ? "" : fmt::format(" of {}", total), unit_, is_terminal_ ? "" : "\n");
}

}  // namespace keel::cli
