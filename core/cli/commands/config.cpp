// `keel config`

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <fstream>

#include "cli/commands/commands.hpp"
#include "cli/framework/config_options.hpp"
#include "cli/framework/terminal.hpp"
#include "kernel/text.hpp"
#include "migration/conversion.hpp"
#include "node/certificates.hpp"
#include "node/node.hpp"

namespace keel::cli {
namespace {

Status check_config(const ConfigOptions& options) {
  const auto plan = read_plan(options);
  if (!plan) return plan.error();
  if (Status checked = node::Node::check(*plan); !checked) return checked;
  if (Status checked = node::Node::check_plugins(*plan); !checked) return checked;
  const auto warnings = node::check_certificates(*plan, kernel::SystemClock{}.now_ms());
  if (!warnings) return warnings.error();
  for (const std::string& warning : *warnings) print_error("warning: " + warning);

  std::vector<std::string> plugins;
  for (const auto& planned : plan->plugins) plugins.push_back(planned.plugin->id().title());
  fmt::print("{} is valid: a {} with {}\n", config_file(options).string(), plan->purpose(),
             kernel::join(plugins, ", "));
  return {};
}

struct ConvertOptions {
  std::vector<std::string> files;
  std::string master;
};

Status convert_file(const std::string& file, const std::string& master,
                    migration::Conversion& out) {
  std::ifstream in{file};
  std::string text(kernel::max_config_bytes, '\0');
  text.resize(in.read(text.data(), std::ssize(text)).gcount());
  if (in) return Error{Cause::limit_reached, "it has 4 MiB or more. Name RocketMQ's own file."};
  if (!in.eof())
    return Error{Cause::io, std::generic_category().message(errno) + ". Check the path."};
  if (absl::EndsWithIgnoreCase(file, ".yml") || absl::EndsWithIgnoreCase(file, ".yaml"))
    return convert_acl(text, out);
  if (Status converted = convert_broker_conf(text, master, out); !converted) return converted;
  // A value that RocketMQ takes may be out of Keel's range.
  const auto config = kernel::parse_config(out.toml(), "its TOML");
  const auto plan =
      config ? node::make_plan(*config, kernel::PluginPath::standard()) : config.error();
  return plan ? node::Node::check(*plan) : plan.error();
}

Status convert_files(const ConvertOptions& options) {
  migration::Conversion conversion;
  for (const std::string& file : options.files) {
    const Status converted = convert_file(file, options.master, conversion);
    if (!converted)
      return Error{converted.error().cause,
                   fmt::format("cannot convert {}: {}", file, converted.error().message)};
  }
  fmt::print("{}", conversion.toml());
  for (const std::string& line : conversion.remarks()) print_error(line);
  return {};
}

Command config_convert() {
  const auto options = std::make_shared<ConvertOptions>();
  return {.name = "convert",
          .summary = "Convert RocketMQ's broker.conf and plain_acl.yml, and print the TOML",
          .notes = "Each key that cannot be converted is listed on standard error.",
          .examples = {"keel config convert broker.conf plain_acl.yml > keel.toml"},
          .options = {{"files", "FILE", "The files to convert: broker.conf, plain_acl.yml or both",
                       each_text(options->files), Times::any},
                      {"--master", "HOST:PORT",
                       "When converting a slave's file, the replication address of its master",
                       text(options->master)}},
          .check =
              [options] {
                return options->files.empty() ? misuse("name a file to convert") : Status{};
              },
          .run = [options] { return convert_files(*options); }};
}

}  // namespace

Command config_command() {
  const auto options = std::make_shared<ConfigOptions>();
  return {.name = "config",
          .summary = "Work with configuration files",
          .subcommands = {
              {.name = "check",
               .summary = "Load a file's plugins and check its settings. Opens no port or store",
               .examples = {"keel config check",
                            "keel config check -c broker-b.toml --set broker.name=broker-c"},
               .options = options_for(*options),
               .run = [options] { return check_config(*options); }},
              config_convert()}};
}

}  // namespace keel::cli
