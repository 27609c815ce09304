// The embedding API.

#include <dlfcn.h>

#include <keel/broker.hpp>
#include <keel/function_ref.hpp>

#include "broker/components.hpp"
#include "common/until_idle.hpp"
#include "node/node.hpp"

namespace keel {
namespace {

/// The folder above the one that holds this library. Read at once, as the path may be relative.
const std::filesystem::path library_prefix = [] {
  Dl_info library{};
  dladdr(&library_prefix, &library);
  return std::filesystem::canonical(library.dli_fname).parent_path().parent_path();
}();

Result<node::Plan> plan_from(std::string_view toml, const BrokerOptions& options) {
  Result<kernel::ConfigValue> config = kernel::parse_config(toml, "configuration");
  if (!config) return config.error();
  for (const std::string& assignment : options.overrides) {
    if (const Status set = kernel::override_config(*config, assignment); !set) return set.error();
  }
  return node::make_plan(*config,
                         kernel::PluginPath::within(library_prefix, options.plugin_folders));
}

}  // namespace

struct Broker::Parts {
  Status control(FunctionRef<Status(broker::TestController&)> act) const {
    if (const broker::Components* parts = node->components()) return act(parts->test_controls);
    return Error{Cause::unsupported, "this node has no storage, so there is nothing to control"};
  }

  /// Static, because a plugin's call that has not returned may read it after the node is gone.
  static inline const kernel::SystemClock clock;
  std::unique_ptr<node::Node> node;
};

Result<Broker> Broker::start(std::string_view toml, const BrokerOptions& options) {
  Result<node::Plan> plan = plan_from(toml, options);
  if (!plan) return plan.error();
  auto parts = std::make_unique<Parts>();
  auto started = node::Node::start(std::move(*plan), parts->clock);
  if (!started) return started.error();
  parts->node = std::move(*started);
  return Broker{std::move(parts)};
}

Broker::Broker(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Broker::Broker(Broker&&) noexcept = default;
Broker& Broker::operator=(Broker&&) noexcept = default;
Broker::~Broker() = default;

std::map<std::string, std::string> Broker::addresses() const {
  std::map<std::string, std::string> by_name;
  for (const auto& [name, address] : parts_->node->endpoints()) by_name[name] = address;
  return by_name;
}

Result<std::vector<std::string>> Broker::reload(std::string_view toml,
                                                const BrokerOptions& options) {
  return parts_->node->reload(plan_from(toml, options));
}

Status Broker::advance_clock(std::chrono::milliseconds time) {
  return parts_->control(
      [&](broker::TestController& controls) { return controls.advance_clock(time.count()); });
}

Status Broker::advance_until_idle() {
  return parts_->control([](broker::TestController& controls) {
    return repeat_until_idle([&] { return controls.advance_a_step(); });
  });
}

Status Broker::reset() {
  return parts_->control([](broker::TestController& controls) { return controls.reset(); });
}

Status Broker::inject(const Faults& faults) {
  return parts_->control([&](broker::TestController& controls) { return controls.inject(faults); });
}

}  // namespace keel
