#include "kernel/crash_handler.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <tuple>

#include "kernel/plugin_call.hpp"
#include "kernel/plugin_id.hpp"

namespace keel::kernel {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

constexpr int no_signal = 0;

CrashListener crash_listener = nullptr;
BusErrorAbsorber bus_error_absorber = nullptr;
std::array<struct sigaction, NSIG> earlier_actions;

/// A stack for the handler, which cannot use the thread's own after that has overflowed.
class SignalStack {
 public:
  SignalStack() {
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    if ((stack.ss_flags & SS_DISABLE) == 0) return;  // A sanitizer has given the thread one.
    const std::size_t size = (std::size_t{64} << 10) + sysconf(_SC_SIGSTKSZ);
    bytes_ = std::make_unique_for_overwrite<char[]>(size);
    stack = {.ss_sp = bytes_.get(), .ss_flags = 0, .ss_size = size};
    sigaltstack(&stack, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (bytes_) sigaltstack(&none, nullptr);
  }

 private:
  std::unique_ptr<char[]> bytes_;
};

/// Formats into a fixed buffer, because a signal handler must not allocate.
void write_crash_line(int descriptor, const PluginCall& call, int signal) {
  std::array<char, 1'024> line{};
  char* end = line.data();
  const auto add = [&]<typename... Args>(fmt::format_string<const Args&...> format,
                                         const Args&... args) {
    end = fmt::format_to_n(end, &line.back() - end, format, args...).out;
  };
  add("keel: {}.{}", name_of_kind(call.plugin->kind), call.plugin->name);
  signal == no_signal ? add(" called exit") : add(" crashed with SIG{}", sigabbrev_np(signal));
  add(" in {}", call.function);
  if (!call.topic.empty()) add(", on topic {}", call.topic);
  if (call.offset >= 0) add(", queue {}, offset {}", call.queue_id, call.offset);
  add(". Correct the plugin, and try it with `keel plugin check`.");
  *end++ = '\n';
  std::ignore = write(descriptor, line.data(), end - line.data());
}

void report_crash(const PluginCall& call, int signal) {
  // If several threads crash at once, the first reports and ends the process.
  static constinit std::atomic_flag is_reported;
  while (is_reported.test_and_set()) pause();
  alarm(5);  // Ends the process if standard error is a pipe that nobody reads.
  crash_listener(*call.plugin);

  // Other threads still run, and what they log from here on must not follow this line.
  const int errors = dup(STDERR_FILENO);
  if (errors >= 0) dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  write_crash_line(errors >= 0 ? errors : STDERR_FILENO, call, signal);
}

void handle_crash(int signal, siginfo_t* info, void* /*context*/) {
  if (signal == SIGBUS && info->si_code == BUS_ADRERR && bus_error_absorber(info->si_addr)) return;

  const bool was_sent = info->si_code <= 0;
  const bool is_from_outside = was_sent && info->si_pid != getpid();
  const PluginCall* const call = is_from_outside ? nullptr : current_plugin_call();
  if (call != nullptr) {
    report_crash(*call, signal);
    std::signal(signal, SIG_DFL);
  } else {
    sigaction(signal, &earlier_actions[signal], nullptr);
  }
  // A faulting instruction runs again after the return, and so raises the signal by itself.
  if (was_sent || call != nullptr) std::raise(signal);
}

/// A plugin that ends the process counts as one that crashes it.
void handle_exit() {
  const PluginCall* const call = current_plugin_call();
  if (call == nullptr) return;
  report_crash(*call, no_signal);
  _exit(EXIT_FAILURE);
}

}  // namespace

void install_crash_handler(CrashListener listener, BusErrorAbsorber absorber) {
  bus_error_absorber = absorber;
  crash_listener = listener;
  detail::before_plugin_call = [] { thread_local const SignalStack stack; };

  std::atexit(handle_exit);

  struct sigaction action{};
  action.sa_sigaction = handle_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : crash_signals) sigaction(signal, &action, &earlier_actions[signal]);
}

}  // namespace keel::kernel
