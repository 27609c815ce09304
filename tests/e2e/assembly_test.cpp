// The built plugins, loaded into this process: as embedded nodes, and as the source of the docs.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <set>
#include <span>
#include <string>

#include "access/users.hpp"
#include "broker/settings.hpp"
#include "kernel/log.hpp"
#include "kernel/plugin.hpp"
#include "node/node.hpp"
#include "node/tls_table.hpp"
#include "support/files.hpp"
#include "support/results.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {
namespace {

Result<std::unique_ptr<node::Node>> embed(const std::string& address, const TempDir& store) {
  static const kernel::SystemClock clock;
  const std::string toml = fmt::format(R"(
    log.level = "error"
    transport.remoting.listen = "{}"
    storage.commitlog.path = "{}"
    [replication.standalone])",
                                       address, store.path().string());
  return node::Node::start(must(node::make_plan(must(kernel::parse_config(toml, "embedded")),
                                                kernel::PluginPath{{KEEL_PLUGIN_DIRECTORY}})),
                           clock);
}

TEST(Node, SeveralLiveInOneProcessAndEachReleasesWhatItHeld) {
  const TempDir first_store;
  const TempDir second_store;
  auto first = must(embed("127.0.0.1:0", first_store));
  const std::string address = first->endpoints().at(0).address;

  // This one fails after it has opened its store, which the next one needs.
  ASSERT_FALSE(embed(address, second_store).ok());
  const auto second = must(embed("127.0.0.1:0", second_store));
  EXPECT_NE(second->endpoints().at(0).address, address);

  first.reset();
  EXPECT_EQ(must(embed(address, first_store))->endpoints().at(0).address, address);
}

TEST(Node, AnAdvertisedAddressIsCheckedWhateverTheTransports) {
  for (const char* bad : {"mq1,mq2", "mq1 ", "http://mq1", "mq1:0", "mq1:"}) {
    const auto config = must(kernel::parse_config(
        fmt::format("[transport.http]\n[broker]\nadvertise = '{}'", bad), "a.toml"));
    EXPECT_TRUE(fails(node::make_plan(config, kernel::PluginPath{{KEEL_PLUGIN_DIRECTORY}}),
                      Cause::invalid_argument, "a.toml:3: cannot advertise"))
        << bad;
  }
}

std::string section(std::string_view title, std::string_view summary,
                    std::span<const keel_setting> settings) {
  std::string text = fmt::format("\n### `[{}]`\n\n{}", title, summary);
  if (settings.empty()) return text + " It has no settings.\n";
  text += "\n\n| Setting | Takes | Default | Meaning |\n|---|---|---|---|\n";
  for (const keel_setting& setting : settings) {
    const char* const initial = setting.default_value;
    text +=
        fmt::format("| `{}` | {} | {} | {} |\n", setting.name, kernel::describe_accepted(setting),
                    initial == nullptr ? "unset" : fmt::format("`{}`", initial), setting.help);
  }
  return text;
}

std::string settings_reference() {
  std::string text =
      section("broker", "Settings for the broker as a whole.", broker::broker_settings()) +
      section("topics.NAME",
              "Declares a topic. Each time the broker starts as master or becomes the master, this "
              "table overwrites the changes made with `keel topic update`. A table that holds only "
              "a retention does not overwrite the other settings.",
              broker::topic_settings()) +
      section("groups.NAME",
              "Declares a consumer group. Each time the broker starts as master or becomes the "
              "master, this table overwrites the changes made with `keel group set`. A table that "
              "holds only a retention for dead letters does not overwrite the other settings.",
              broker::group_settings()) +
      section("users.NAME", "Declares a [user](security.md).", access::user_settings()) +
      section("tls",
              "This node's [certificate](tls.md), and the certificate authorities that it trusts.",
              node::tls_settings()) +
      section("log", "Where and how Keel writes its own log lines.", kernel::log_settings());
  const std::filesystem::directory_iterator listing{KEEL_PLUGIN_DIRECTORY};
  for (const auto& library : std::set<std::filesystem::path>{begin(listing), end(listing)}) {
    const auto plugin = must(kernel::Plugin::load(library));
    text += section(plugin->id().title(), plugin->descriptor().summary, plugin->settings());
  }
  return text;
}

TEST(Docs, TheSettingsReferenceMatchesTheDeclarations) {
  const std::string marker =
      "<!-- The rest is generated: KEEL_UPDATE_DOCS=1 ./dev test -R Docs -->\n";
  const std::filesystem::path file = KEEL_SOURCE_DIRECTORY "/docs/configuration.md";
  const std::string written = read_file(file);
  const std::size_t marker_at = written.find(marker);
  ASSERT_NE(marker_at, std::string::npos);

  const std::string expected = written.substr(0, marker_at) + marker + settings_reference();
  if (std::getenv("KEEL_UPDATE_DOCS") != nullptr) write_file(file, expected);

  EXPECT_EQ(read_file(file), expected) << marker;
}

}  // namespace
}  // namespace keel::test
