// The grammar of `keel`. CLI11 is slow to compile, so this is the only file that includes it; each
// command is a function of plain options, in its group's file.

#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cerrno>
#include <cstdio>
#include <exception>
#include <functional>
#include <keel/result.hpp>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "cli/config.hpp"
#include "cli/plugin.hpp"
#include "cli/serve.hpp"
#include "kernel/text.hpp"

namespace keel::cli {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_misused = 2;

/// What the arguments ask for. It runs after all of them have been parsed.
using Action = std::function<Status()>;

/// Makes `command` choose `function`, and returns the options that it will be called with.
template <typename Options>
Options& bind(CLI::App& command, Action& chosen, Status (*function)(const Options&)) {
  const auto options = std::make_shared<Options>();
  command.callback([=, &chosen] { chosen = [=] { return function(*options); }; });
  return *options;
}

void add_config_options(CLI::App& command, ConfigOptions& options) {
  command
      .add_option("-c,--config", options.file,
                  "Default: conf/keel.toml, or else the installation's etc/keel/keel.toml")
      ->type_name("FILE");
  command.add_option("--set", options.overrides, "Override one setting; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_serve(CLI::App& keel, Action& chosen) {
  CLI::App& command = *keel.add_subcommand("serve", "Run a broker or a name server");
  add_config_options(command, bind(command, chosen, serve));
  command.footer(R"(Prints one line that starts with "ready" once it answers requests.
SIGTERM or Ctrl-C stops it cleanly.

Examples:
  keel serve
  keel serve -c broker-b.toml
  keel serve --set storage.commitlog.flush=sync --set log.level=debug)");
}

void add_config(CLI::App& keel, Action& chosen) {
  CLI::App& group = *keel.add_subcommand("config", "Work with configuration files");
  CLI::App& check = *group.add_subcommand(
      "check", "Load a file's plugins and check its settings, without opening a port or a store");
  add_config_options(check, bind(check, chosen, check_config));
  check.footer(R"(Examples:
  keel config check
  keel config check -c broker-b.toml --set broker.name=broker-c)");
}

void add_plugin(CLI::App& keel, Action& chosen) {
  CLI::App& group = *keel.add_subcommand("plugin", "Work with plugins");
  CLI::App& show = *group.add_subcommand("show", "Describe a plugin and its settings");
  show.add_option("plugin", bind(show, chosen, show_plugin).plugin, "The plugin, or its .so file")
      ->type_name("KIND.NAME|LIBRARY")
      ->required();
  show.footer(R"(Examples:
  keel plugin show storage.commitlog
  keel plugin show ./filter_geo.so)");
}

/// The innermost command that the arguments named.
const CLI::App& innermost(const CLI::App& command) {
  const auto named = command.get_subcommands();
  return named.empty() ? command : innermost(*named.front());
}

std::string full_name(const CLI::App& command) {
  const CLI::App* parent = command.get_parent();
  return parent == nullptr ? command.get_name() : full_name(*parent) + " " + command.get_name();
}

int fail(int code, std::string_view reason) {
  fmt::print(stderr, "keel: {}\n", kernel::escape_controls(reason));
  return code;
}

int parse_and_run(int argc, const char* const* argv) {
  Action chosen;
  CLI::App keel{"Keel is a message broker that speaks Apache RocketMQ's protocols.", "keel"};
  keel.set_version_flag("--version", "keel " KEEL_VERSION);
  keel.require_subcommand(0, 1);
  add_serve(keel, chosen);
  add_config(keel, chosen);
  add_plugin(keel, chosen);
  // Set last, because a subcommand inherits the footer that its parent has when it is added.
  keel.footer(R"(Examples:
  keel serve
  keel config check -c broker-b.toml
  keel plugin show storage.commitlog)");

  try {
    keel.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return keel.exit(help);
  } catch (const CLI::ParseError& error) {
    return fail(exit_misused,
                fmt::format("{}. See `{} --help`.", error.what(), full_name(innermost(keel))));
  }
  if (!chosen) {
    fmt::print(stderr, "{}", keel.help());
    return exit_misused;
  }

  if (const Status status = chosen(); !status) return fail(exit_failed, status.error().message);
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "stdout");
  return 0;
}

}  // namespace

int run(int argc, const char* const* argv) {
  try {
    return parse_and_run(argc, argv);
  } catch (const std::exception& exception) {
    return fail(exit_failed, exception.what());
  }
}

}  // namespace keel::cli
