#include "support/keel_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "support/files.hpp"

namespace keel::test {
namespace {

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

std::vector<char*> to_c_array(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

KeelProcess::KeelProcess(std::vector<std::string> arguments,
                         const std::filesystem::path& working_directory,
                         std::vector<std::string> environment, const char* program,
                         std::string_view input) {
  arguments.insert(arguments.begin(), program);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name{*entry, std::strcspn(*entry, "=") + 1};
    const auto is_same = [&](const std::string& given) { return given.starts_with(name); };
    if (std::ranges::none_of(environment, is_same)) environment.emplace_back(*entry);
  }
  const std::vector<char*> argv = to_c_array(arguments);
  const std::vector<char*> envp = to_c_array(environment);

  // Standard error goes to a file, because a pipe that nobody drains would block the child.
  const int errors = checked(
      open((capture_.path() / "stderr").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "open");
  write_file(capture_.path() / "stdin", input);
  const int typed =
      checked(open((capture_.path() / "stdin").c_str(), O_RDONLY | O_CLOEXEC), "open");
  std::array<int, 2> output{};
  checked(pipe2(output.data(), O_CLOEXEC), "pipe2");

  const pid_t parent = getpid();
  pid_ = checked(fork(), "fork");
  if (pid_ == 0) {
    // The test may have threads, so nothing but system calls is safe here.
    const bool prepared = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
                          dup2(typed, STDIN_FILENO) >= 0 && dup2(output[1], STDOUT_FILENO) >= 0 &&
                          dup2(errors, STDERR_FILENO) >= 0 && chdir(working_directory.c_str()) == 0;
    if (prepared) execvpe(argv.front(), argv.data(), envp.data());
    _exit(127);
  }
  close(typed);
  close(errors);
  close(output[1]);
  output_ = output[0];
}

KeelProcess::~KeelProcess() {
  if (!exit_code_) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(output_);
}

bool KeelProcess::read_more() {
  std::array<char, 4'096> chunk{};
  const ssize_t got = read(output_, chunk.data(), chunk.size());
  if (got > 0) unread_.append(chunk.data(), got);
  return got > 0;
}

std::string KeelProcess::read_line() {
  while (unread_.find('\n') == std::string::npos) {
    if (!read_more()) return std::exchange(unread_, {});
  }
  std::string line = unread_.substr(0, unread_.find('\n') + 1);
  unread_.erase(0, line.size());
  return line;
}

std::string KeelProcess::read_rest() {
  while (read_more()) {
  }
  return std::exchange(unread_, {});
}

std::string KeelProcess::errors() const { return read_file(capture_.path() / "stderr"); }

int KeelProcess::wait() {
  if (!exit_code_) {
    int status = 0;
    checked(waitpid(pid_, &status, 0), "waitpid");
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return *exit_code_;
}

int KeelProcess::stop(int signal) {
  if (!exit_code_) checked(kill(pid_, signal), "kill");
  return wait();
}

void freeze(pid_t child) {
  checked(kill(child, SIGSTOP), "kill");
  checked(waitpid(child, nullptr, WUNTRACED), "waitpid");
}

Finished run_keel(std::vector<std::string> arguments,
                  const std::filesystem::path& working_directory,
                  std::vector<std::string> environment, std::string_view input) {
  KeelProcess process{std::move(arguments), working_directory, std::move(environment),
                      KEEL_EXECUTABLE, input};
  Finished finished;
  finished.output = process.read_rest();
  finished.exit_code = process.wait();
  finished.errors = process.errors();
  return finished;
}

}  // namespace keel::test
