// `keel import`

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/framework/config_options.hpp"
#include "cli/framework/terminal.hpp"
#include "migration/importer.hpp"
#include "node/plan.hpp"

namespace keel::cli {
namespace {

Status import_store(const std::string& store, const ConfigOptions& options) {
  auto config = read_config(options);
  if (!config) return config.error();
  // Replicas copy the result later, as they would any broker's that ran alone.
  std::erase_if(config->entries, [](const auto& table) { return table.key == "replication"; });
  std::ignore = kernel::override_config(*config, "replication.standalone={}");
  const auto plan = node::make_plan(*config, kernel::PluginPath::standard());
  if (!plan) return plan.error();

  const auto report = [&] {
    Progress progress{"read", "MiB"};
    return migration::import_rocketmq(store, *plan, std::ref(progress));
  }();
  if (!report) return report.error();
  for (const auto& [what, count] : report->imported)
    print_line(fmt::format("imported {} {}", count, what));
  for (const auto& [what, count] : report->left_out)
    print_line(fmt::format("left out {} {}", count, what));
  return {};
}

}  // namespace

Command import_command() {
  const auto store = std::make_shared<std::string>();
  const auto options = std::make_shared<ConfigOptions>();
  std::vector<Option> accepted = store_options_for(*options);
  accepted.insert(accepted.begin(),
                  {"store", "FOLDER", "The RocketMQ broker's store, which is its storePathRootDir",
                   text(*store), Times::once});
  return {
      .name = "import",
      .summary = "Import another broker's data",
      .subcommands = {{.name = "rocketmq",
                       .summary = "Copy a stopped RocketMQ broker's store into a new Keel store",
                       .notes = "This command does not change RocketMQ's store.",
                       .examples = {"keel import rocketmq ~/store -c keel.toml"},
                       .options = accepted,
                       .run = [store, options] { return import_store(*store, *options); }}}};
}

}  // namespace keel::cli
