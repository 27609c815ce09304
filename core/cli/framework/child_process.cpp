#include "cli/framework/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <future>

namespace keel::cli {
namespace {

std::vector<char*> to_argv(const std::filesystem::path& program,
                           std::vector<std::string>& arguments) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  return argv;
}

}  // namespace

Status run_to_completion(const std::filesystem::path& program, std::vector<std::string> arguments,
                         std::chrono::milliseconds limit) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t child = 0;
  const int refused = posix_spawn(&child, program.c_str(), &actions, nullptr,
                                  to_argv(program, arguments).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (refused != 0)
    return Error{Cause::io, "cannot be tried: " + std::generic_category().message(refused)};

  // It is left unreaped here, so that its id is still its own if it has to be killed.
  const auto ended = std::async(std::launch::async, [child] {
    siginfo_t ignored{};
    waitid(P_PID, child, &ignored, WEXITED | WNOWAIT);
  });
  const bool hangs = ended.wait_for(limit) == std::future_status::timeout;
  if (hangs) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (hangs)
    return Error{Cause::unavailable, fmt::format("hangs for more than {} ms", limit.count())};
  if (WIFEXITED(status) && WEXITSTATUS(status) == completed_exit_code) return {};
  if (WIFEXITED(status))
    return Error{Cause::internal, fmt::format("exits with {}", WEXITSTATUS(status))};
  return Error{Cause::internal, fmt::format("crashes with SIG{}", sigabbrev_np(WTERMSIG(status)))};
}

Error exec_program(const std::filesystem::path& program, std::vector<std::string> arguments) {
  execv(program.c_str(), to_argv(program, arguments).data());
  return {Cause::io, fmt::format("cannot run {}: {}. Install the whole of Keel.", program.string(),
                                 std::generic_category().message(errno))};
}

}  // namespace keel::cli
