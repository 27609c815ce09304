#include "cli/commands/reload_probe.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <csignal>

#include "cli/framework/child_process.hpp"
#include "node/node.hpp"

namespace keel::cli {

Status probe_reload(const ConfigOptions& options, std::span<const FilterExpression> in_use) {
  std::vector<std::string> arguments{"reload-probe", "--config", config_file(options)};
  for (const std::string& assignment : options.overrides) {
    arguments.insert(arguments.end(), {"--set", assignment});
  }
  // The size of a command line is limited, so pass only a sample of the expressions.
  constexpr std::size_t max_samples = 256;
  constexpr std::size_t max_sample_bytes = 2'048;
  for (const FilterExpression& filter : in_use.first(std::min(in_use.size(), max_samples))) {
    const char kind = filter.kind == FilterKind::tag ? 't' : 's';
    arguments.insert(arguments.end(), {"--filter", kind + filter.text.substr(0, max_sample_bytes)});
  }
  const Status completed = run_to_completion("/proc/self/exe", arguments, std::chrono::seconds{10});
  if (completed) return {};
  return Error{completed.error().cause,
               fmt::format("loading the plugins {}. Find which with `keel plugin check`.",
                           completed.error().message)};
}

Command reload_probe_command() {
  const auto options = std::make_shared<ConfigOptions>();
  const auto filters = std::make_shared<std::vector<FilterExpression>>();
  std::vector<Option> accepted = options_for(*options);
  const auto add_filter = [filters](const std::string& text) {
    filters->push_back(
        {text.starts_with('t') ? FilterKind::tag : FilterKind::sql92, text.substr(!text.empty())});
    return Status{};
  };
  accepted.push_back({"--filter", "TEXT", "", add_filter, Times::any});
  return {.name = "reload-probe", .options = accepted, .run = [options, filters]() -> Status {
            // A plugin may hang here, and the broker may stop before its time is up.
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (const auto plan = read_plan(*options))
              std::ignore = node::Node::check(*plan, *filters);
            _exit(completed_exit_code);
          }};
}

}  // namespace keel::cli
