#include "cli/serve.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <string>
#include <utility>

#include "kernel/clock.hpp"
#include "node/node.hpp"

namespace keel::cli {
namespace {

/// Threads inherit the mask, so this must come before any plugin can start one.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void announce(const node::Node& node) {
  std::string line = "ready";
  for (const auto& [name, address] : node.endpoints()) line += fmt::format(" {}={}", name, address);
  std::puts(line.c_str());
  std::fflush(stdout);
}

}  // namespace

Status serve(const ConfigOptions& options) {
  // A closed socket, or a file at its size limit, is an error for whoever writes to it.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const sigset_t stop_signals = block_stop_signals();

  auto plan = read_plan(options);
  if (!plan) return plan.error();
  const kernel::SystemClock clock;
  const auto node = node::Node::start(std::move(*plan), clock);
  if (!node) return node.error();
  announce(**node);

  int received = 0;
  sigwait(&stop_signals, &received);
  return {};
}

}  // namespace keel::cli
