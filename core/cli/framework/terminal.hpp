// The standard streams.
#pragma once

#include <chrono>
#include <cstdint>
#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel::cli {

/// Each writes one line, to standard output or standard error, with control characters escaped.
void print_line(std::string_view line);
void print_error(std::string_view line);

/// Fails if anything written to standard output was lost.
Status flush_output();

/// Shows on standard error how far work has come, once it has run for a noticeable time.
class Progress {
 public:
  explicit Progress(std::string verb, std::string unit = "messages");
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// A total of zero is unknown.
  void operator()(std::int64_t done, std::int64_t total);

 private:
  std::string verb_;
  std::string unit_;
  bool is_terminal_;
  bool must_erase_ = false;
  std::chrono::steady_clock::time_point shown_ = std::chrono::steady_clock::now();
};

}  // namespace keel::cli
