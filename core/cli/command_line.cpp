// The grammar of `keel`. CLI11 is slow to compile, so this is the only file that includes it; each
// command is a function of plain options, in its group's file.

#include "cli/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <keel/result.hpp>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "cli/bench.hpp"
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
  command
      .add_option("-n,--nameserver", options.name_servers,
                  "The name servers. Default: broker.nameservers, or else NAMESRV_ADDR")
      ->type_name("HOST:PORT[;...]");
  command.add_option("--set", options.overrides, "Override one setting; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_serve(CLI::App& keel, Action& chosen) {
  CLI::App& command = *keel.add_subcommand("serve", "Run a broker, a name server or a proxy");
  add_config_options(command, bind(command, chosen, serve));
  command.footer(R"(Prints one line that starts with "ready" once it answers requests.
SIGTERM or Ctrl-C stops it cleanly.

Examples:
  keel serve
  keel serve -c broker-b.toml -n 'ns1:9876;ns2:9876'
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

void add_bench_options(CLI::App& command, BenchOptions& options) {
  command.option_defaults()->always_capture_default();
  command.add_option("-n,--nameserver", options.nameserver, "Where to find the broker")
      ->type_name("HOST:PORT")
      ->envname("NAMESRV_ADDR");
  command.add_option("--topic", options.topic, "The topic")->type_name("NAME");
  command.add_option("--connections", options.connections, "Connections to the broker")
      ->check(CLI::Range(1, 1000));
  command.add_option("--seconds", options.seconds, "Stop after this long")
      ->check(CLI::Range(0.001, 86400.0));
  command.add_option("--count", options.count, "Stop after this many messages; 0 sets no limit")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{1'000'000'000'000}));
  command.add_flag("--json", options.json, "Print the result as JSON");
}

void add_bench(CLI::App& keel, Action& chosen) {
  CLI::App& group = *keel.add_subcommand("bench", "Put a Keel or RocketMQ broker under load");
  CLI::App& send = *group.add_subcommand("send", "Give a topic 8 queues, and send to them");
  BenchOptions& options = bind(send, chosen, bench_send);
  add_bench_options(send, options);
  send.add_option("--in-flight", options.in_flight, "Unanswered sends per connection")
      ->check(CLI::Range(1, 4096));
  send.add_option("--size", options.body_size, "Bytes in a body")->check(CLI::Range(1, 4 << 20));
  send.footer(R"(Examples:
  keel bench send --count 1000000
  keel bench send --connections 32 --in-flight 1 --size 128 --json)");

  CLI::App& drain = *group.add_subcommand("drain", "Read what `keel bench send` has stored");
  add_bench_options(drain, bind(drain, chosen, bench_drain));
  drain.footer(R"(Pulls 32 messages at a time from all 8 queues, and commits no offset.

Examples:
  keel bench drain
  keel bench drain -n 127.0.0.1:9876 --count 100000)");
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
  add_bench(keel, chosen);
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
