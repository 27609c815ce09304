#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/temp_dir.hpp"

namespace keel::test {

/// The built `keel`, running as a child. It is killed when this is destroyed, and when the thread
/// that started it ends. No call has a deadline of its own; the test's time limit covers a hang.
class KeelProcess {
 public:
  /// `environment` holds NAME=VALUE entries, which override the test's own. A test's
  /// other servers are run the same way, as `program`.
  KeelProcess(std::vector<std::string> arguments, const std::filesystem::path& working_directory,
              std::vector<std::string> environment = {}, const char* program = KEEL_EXECUTABLE,
              std::string_view input = {});
  KeelProcess(const KeelProcess&) = delete;
  KeelProcess& operator=(const KeelProcess&) = delete;
  ~KeelProcess();

  pid_t pid() const { return pid_; }

  /// Waits for the next line of standard output, with its newline. Empty once that is closed.
  std::string read_line();

  /// Waits until standard output is closed, and returns what has not been read.
  std::string read_rest();

  /// All that it has written to standard error so far.
  std::string errors() const;

  /// Waits for its end, and returns its exit code, or 128 plus the signal that killed it.
  int wait();

  /// Sends the signal unless it has been waited for, and waits.
  int stop(int signal);

 private:
  bool read_more();

  TempDir capture_;
  std::string unread_;
  pid_t pid_ = -1;
  int output_ = -1;
  std::optional<int> exit_code_;
};

/// Returns once every thread of the child has stopped, which is some time after the signal.
void freeze(pid_t child);

struct Finished {
  int exit_code = 0;
  std::string output;
  std::string errors;
};

/// Runs a command that ends by itself.
Finished run_keel(std::vector<std::string> arguments,
                  const std::filesystem::path& working_directory,
                  std::vector<std::string> environment = {}, std::string_view input = {});

}  // namespace keel::test
