#include "check/supervisor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "kernel/text.hpp"

namespace keel::check {
namespace {

constexpr std::string_view all_done = "\n";

void must_succeed(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

/// Reads the names of steps until the child is gone. False if one takes too long.
bool follow(int socket, std::chrono::milliseconds step_limit, std::string& step) {
  std::array<char, 512> name{};
  for (pollfd news{socket, POLLIN, 0}; step != all_done;) {
    if (poll(&news, 1, static_cast<int>(step_limit.count())) == 0) return false;
    const ssize_t size = read(socket, name.data(), name.size());
    if (size <= 0) break;
    step.assign(name.data(), size);
  }
  return true;
}

}  // namespace

void print_result(std::string_view result, std::string_view step, std::string_view detail) {
  fmt::print("{:<8}{}{}{}\n", result, step, detail.empty() ? "" : ": ",
             kernel::escape_controls(detail));
  std::fflush(stdout);
}

bool supervise(std::chrono::milliseconds step_limit,
               const std::function<bool(const BeginStep&, const std::filesystem::path&)>& work) {
  std::string scratch = std::filesystem::temp_directory_path() / "keel-check-XXXXXX";
  must_succeed(mkdtemp(scratch.data()) != nullptr, "cannot make a temporary folder");
  std::array<int, 2> ends{};
  must_succeed(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0,
               "socketpair");
  const pid_t child = fork();
  must_succeed(child >= 0, "fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const BeginStep begin = [&](std::string_view step) {
      send(ends[1], step.data(), step.size(), 0);
    };
    const bool passed = work(begin, scratch);
    begin(all_done);
    _exit(passed ? 0 : 1);
  }
  close(ends[1]);

  std::string step = "Starts";
  const bool is_timely = follow(ends[0], step_limit, step);
  if (!is_timely) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  std::filesystem::remove_all(scratch);

  if (!is_timely) {
    print_result("HANGS", step, fmt::format("no answer within {} ms", step_limit.count()));
  } else if (WIFSIGNALED(status)) {
    print_result("CRASHES", step,
                 fmt::format("{} (signal {})", strsignal(WTERMSIG(status)), WTERMSIG(status)));
  } else if (step != all_done) {
    print_result("EXITS", step,
                 fmt::format("it ended the process, with code {}", WEXITSTATUS(status)));
  }
  return step == all_done && status == 0;
}

}  // namespace keel::check
