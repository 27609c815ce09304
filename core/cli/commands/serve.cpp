// `keel serve`

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <keel/storage.hpp>
#include <string>
#include <utility>

#include <sys/resource.h>
#include "admin/json.hpp"
#include "cli/commands/commands.hpp"
#include "cli/commands/reload_probe.hpp"
#include "cli/commands/serve_signals.hpp"
#include "cli/framework/config_options.hpp"
#include "cli/framework/descriptors.hpp"
#include "cli/framework/installed_file.hpp"
#include "kernel/clock.hpp"
#include "kernel/crash_handler.hpp"
#include "node/crash_record.hpp"
#include "node/node.hpp"

namespace keel::cli {
namespace {

struct ServeOptions {
  ConfigOptions config;
  std::string ready_file;
  bool is_for_tests = false;
};

/// The file of --ready-file. It is written atomically, and exists only while the node serves.
class ReadyFile {
 public:
  explicit ReadyFile(std::string path) : path_(std::move(path)) {}
  ReadyFile(const ReadyFile&) = delete;
  ReadyFile& operator=(const ReadyFile&) = delete;
  ~ReadyFile() {
    if (is_ours_) unlink(path_.c_str());
  }

  /// Removes an earlier run's file before the start, so that nobody reads stale addresses.
  Status claim() {
    if (path_.empty()) return {};
    const auto found = std::filesystem::symlink_status(path_);
    if (exists(found) && !is_regular_file(found)) return failure("it is not a regular file");
    is_ours_ = true;
    unlink(path_.c_str());
    return {};
  }

  Status write(const node::Node& node) const {
    if (path_.empty()) return {};
    admin::Json addresses = admin::Json::object();
    for (const auto& [name, address] : node.endpoints()) addresses[name] = address;
    const std::string draft = fmt::format("{}.{}", path_, getpid());
    if (std::ofstream{draft} << admin::to_text(addresses) << '\n'
                             << std::flush &&
        std::rename(draft.c_str(), path_.c_str()) == 0) {
      return {};
    }
    return failure(std::generic_category().message(errno));
  }

 private:
  Error failure(std::string_view why) const {
    return {Cause::io,
            fmt::format("cannot write {}: {}. Give --ready-file another path.", path_, why)};
  }

  const std::string path_;
  bool is_ours_ = false;
};

void print_ready_line(const node::Node& node) {
  std::string line = "ready";
  for (const auto& [name, address] : node.endpoints()) line += fmt::format(" {}={}", name, address);
  std::puts(line.c_str());
  std::fflush(stdout);
}

Result<node::Plan> reread_plan(const ConfigOptions& options, const node::Node& node) {
  const Status completed = probe_reload(options, node.filters_in_use());
  return completed ? read_plan(options) : completed.error();
}

node::CrashRecord& record_crashes(const node::Plan& plan) {
  // These are never freed, because a plugin's thread can still crash while the process exits.
  static auto* const record = new node::CrashRecord{plan};
  static auto* const absorbers = new std::vector<kernel::BusErrorAbsorber>;
  for (const node::PlannedPlugin* storage : plan.plugins_of(KEEL_PLUGIN_STORAGE)) {
    const auto absorb = storage->plugin->table<Factory<Storage>>().absorb_bus_error;
    if (absorb != nullptr) absorbers->push_back(absorb);
  }
  kernel::install_crash_handler(
      [](const keel_plugin& plugin) noexcept { record->note_crash(plugin); },
      [](void* address) noexcept {
        return std::ranges::any_of(*absorbers, [&](auto absorb) { return absorb(address); });
      });
  return *record;
}

Status serve(ServeOptions options) {
  if (options.is_for_tests && !options.config.file) {
    const auto file = installed_file("share/keel/conf/testing.toml");
    if (!file) return file.error();
    options.config.file = *file;
  }
  raise_descriptor_limit();
  // A closed socket, or a file at its size limit, is an error for whoever writes to it.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const ServeSignals signals;
  if (options.is_for_tests) ServeSignals::stop_at_end_of_input();
  ReadyFile ready_file{options.ready_file};
  if (Status claimed = ready_file.claim(); !claimed) return claimed;

  auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  node::CrashRecord& crashes = record_crashes(*plan);
  const std::chrono::milliseconds drain_time{plan->broker.number("drain_time").value_or(0)};
  static const kernel::SystemClock clock;  // A stuck plugin's thread can outlast the node.
  const auto node = node::Node::start(std::move(*plan), clock, &crashes);
  if (!node) return node.error();
  if (Status written = ready_file.write(**node); !written) return written;
  ServeSignals::set_drain_time(drain_time);
  print_ready_line(**node);

  // The node logs how each reload went.
  while (signals.wait_for_reload())
    std::ignore = (*node)->reload(reread_plan(options.config, **node));
  (*node)->prepare_to_stop();
  signals.wait_for_drain_time();
  return {};
}

}  // namespace

Command serve_command() {
  const auto options = std::make_shared<ServeOptions>();
  std::vector<Option> accepted = options_for(options->config);
  accepted.push_back({"--ready-file", "FILE", "Write the addresses here, as JSON, once it is ready",
                      text(options->ready_file)});
  accepted.push_back({"--for-tests", "",
                      "Use the installed testing.toml unless -c is given, and stop when standard "
                      "input ends",
                      flag(options->is_for_tests)});
  return {.name = "serve",
          .summary = "Run a broker, a name server or a proxy",
          .notes =
              "Once the node answers requests, it prints one line that starts with\n"
              "\"ready\".\n"
              "On SIGHUP, the node reopens its log file and reloads its users,\n"
              "certificates, filters, allocators, interceptors and authenticators.\n"
              "On SIGTERM, an elected master first hands its role to another replica. The\n"
              "node keeps serving for broker.drain_time, and then stops cleanly. Ctrl-C or\n"
              "a second SIGTERM stops it without waiting for that time.",
          .examples = {"keel serve", "keel serve -c broker-b.toml -n 'ns1:9876;ns2:9876'",
                       "keel serve --set storage.commitlog.flush=async --set log.level=debug",
                       "keel serve --for-tests --set topics.orders.queues=1"},
          .options = accepted,
          .run = [options] { return serve(*options); }};
}

}  // namespace keel::cli
