// Makes the parts that a plan names. A running node and the offline tools share these steps.
#pragma once

#include <fmt/core.h>

#include <deque>
#include <exception>
#include <keel/plugin.hpp>
#include <keel/storage.hpp>

#include "access/users.hpp"
#include "broker/engine_config.hpp"
#include "kernel/counters.hpp"
#include "kernel/log.hpp"
#include "kernel/plugin_host.hpp"
#include "node/plan.hpp"

namespace keel::node {

/// Owns every host of one node, and what they share.
class Hosts {
 public:
  Hosts(std::unique_ptr<kernel::Log> log, const kernel::Clock& clock)
      : shared_(std::make_shared<Shared>(std::move(log), clock)) {
    shared_->log_clock = std::make_shared<broker::LogClock>(add("broker"));
  }

  Host add(std::string name, const kernel::Settings& settings = {}) {
    return shared_->hosts.emplace_back(std::move(name), settings, shared_->facilities).host();
  }

  Host add(const PlannedPlugin& planned) {
    return add(planned.plugin->id().title(), planned.settings);
  }

  /// The broker and its storages share it.
  const std::shared_ptr<broker::LogClock>& log_clock() const { return shared_->log_clock; }
  kernel::Log& log() const { return *shared_->log; }
  const kernel::Counters& counters() const { return shared_->counters; }

  /// Keeps the hosts valid after this object is gone, for a plugin's call that has not returned.
  std::shared_ptr<const void> keep_alive() const { return shared_; }

 private:
  struct Shared {
    Shared(std::unique_ptr<kernel::Log> opened, const kernel::Clock& clock)
        : log(std::move(opened)), facilities{.log = *log, .clock = clock, .counters = counters} {}

    std::unique_ptr<kernel::Log> log;
    kernel::Counters counters;
    kernel::Facilities facilities;
    std::deque<kernel::PluginHost> hosts;
    std::shared_ptr<broker::LogClock> log_clock;
  };

  std::shared_ptr<Shared> shared_;
};

std::vector<broker::HostedPlugin> host_all(const Plan& plan, keel_plugin_kind kind, Hosts& hosts);
/// Its `archive` is not set yet.
broker::EngineConfig make_engine_config(const Plan& plan, Hosts& hosts);

/// Null if the plan has none. It contacts nothing.
Result<std::shared_ptr<Archive>> open_archive(const Plan& plan, Hosts& hosts);
/// It also gives them the cluster's second secret and the audit log.
Status add_users(const Plan& plan, Hosts& hosts, access::Users& users);
/// For a reload, which must not turn authentication on or off.
Result<access::FileUsers> read_users(const Plan& plan, Hosts& hosts, const access::Users& running);

/// The outermost of the plan's storages. A restore gives the innermost, which it has opened.
Result<std::unique_ptr<Storage>> open_storage(const Plan& plan, Hosts& hosts,
                                              std::unique_ptr<Storage> innermost = nullptr);

/// A store has this note from the start of an import to its end.
inline constexpr std::string_view unfinished_import_note = "importing";

/// Runs one step of a plugin's start, so that its failure names the plugin.
template <typename Step>
auto start_step(const PlannedPlugin& planned, const Step& step) -> decltype(step()) {
  const auto blame = [&](Cause cause, std::string_view reason) {
    return Error{cause, fmt::format("cannot start {}: {}", planned.label(), reason)};
  };
  try {
    auto outcome = step();
    if (outcome) return outcome;
    return blame(outcome.error().cause, outcome.error().message);
  } catch (const std::exception& exception) {
    return blame(Cause::internal, exception.what());
  }
}

template <typename Interface>
Result<std::unique_ptr<Interface>> create(const PlannedPlugin& planned, Hosts& hosts) {
  const auto& factory = planned.plugin->table<Factory<Interface>>();
  return start_step(planned, [&] { return factory.create(hosts.add(planned)); });
}

}  // namespace keel::node
