// `keel serve`

#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <string>
#include <utility>

#include "cli/commands.hpp"
#include "cli/config.hpp"
#include "cli/signals.hpp"
#include "kernel/clock.hpp"
#include "node/node.hpp"

namespace keel::cli {
namespace {

void announce(const node::Node& node) {
  std::string line = "ready";
  for (const auto& [name, address] : node.endpoints()) line += fmt::format(" {}={}", name, address);
  std::puts(line.c_str());
  std::fflush(stdout);
}

Status serve(const ConfigOptions& options) {
  // A closed socket, or a file at its size limit, is an error for whoever writes to it.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const HeldSignals stop_signals{SIGTERM, SIGINT};

  auto plan = read_plan(options);
  if (!plan) return plan.error();
  const kernel::SystemClock clock;
  const auto node = node::Node::start(std::move(*plan), clock);
  if (!node) return node.error();
  announce(**node);

  stop_signals.wait();
  return {};
}

}  // namespace

Command serve_command() {
  const auto options = std::make_shared<ConfigOptions>();
  return {.name = "serve",
          .summary = "Run a broker, a name server or a proxy",
          .notes =
              "Prints one line that starts with \"ready\" once it answers requests.\nSIGTERM or "
              "Ctrl-C stops it cleanly.",
          .examples = {"keel serve", "keel serve -c broker-b.toml -n 'ns1:9876;ns2:9876'",
                       "keel serve --set storage.commitlog.flush=sync --set log.level=debug"},
          .options = options_for(*options),
          .run = [options] { return serve(*options); }};
}

}  // namespace keel::cli
