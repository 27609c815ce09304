#include "broker/hosting/allocators.hpp"

#include <algorithm>
#include <limits>

#include "broker/hosting/hosted_plugin.hpp"
#include "broker/state/errors.hpp"
#include "common/call_meter.hpp"

namespace keel::broker {

Result<std::unique_ptr<Allocators>> Allocators::create(std::vector<HostedPlugin> plugins) {
  auto allocators = std::make_unique<Allocators>();
  for (const HostedPlugin& plugin : plugins) {
    start_counters(plugin);
    const auto& table = table_of<keel_allocator>(plugin);
    keel_error error{};
    void* instance = table.create(&plugin.host.table(), &error);
    if (instance == nullptr) {
      return fail(Cause::invalid_argument, "cannot start [allocator.{}]: {}",
                  plugin.descriptor->name, reason_in(error));
    }
    allocators->instances_.emplace_back(instance, table.destroy);
  }
  allocators->plugins_ = std::move(plugins);
  return allocators;
}

bool Allocators::has(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  return find_plugin(plugins_, name) != nullptr;
}

void Allocators::swap(Allocators& other) {
  const std::scoped_lock lock{mutex_};
  plugins_.swap(other.plugins_);
  instances_.swap(other.instances_);
}

Result<std::optional<std::vector<std::uint32_t>>> Allocators::allocate(
    std::string_view name, const keel_allocation& allocation) {
  const std::scoped_lock lock{mutex_};
  const HostedPlugin* plugin = find_plugin(plugins_, name);
  if (plugin == nullptr) {
    return fail(Cause::unsupported,
                "allocator \"{:.64}\" is not loaded. Add its [allocator.NAME] table to the "
                "broker's configuration.",
                name);
  }
  // A queue that the plugin forgets must not pass as the first member's.
  std::vector<std::uint32_t> owners(allocation.queue_count,
                                    std::numeric_limits<std::uint32_t>::max());
  keel_error error{};

  const CallMeter meter{plugin->host};
  const auto start = CallMeter::Clock::now();
  const bool answered = table_of<keel_allocator>(*plugin).allocate(
                            instances_[static_cast<std::size_t>(plugin - plugins_.data())].get(),
                            &allocation, owners.data(), &error) != 0;

  meter.add(1, CallMeter::Clock::now() - start);
  const auto is_member = [&](std::uint32_t owner) { return owner < allocation.member_count; };
  if (answered && std::ranges::all_of(owners, is_member)) return std::optional{std::move(owners)};

  meter.add_error();
  failures_of(*plugin).add();
  plugin->host.error(fmt::format(
      "no allocation for group \"{}\" on topic \"{}\": {}. Its members keep the queues they have.",
      to_view(allocation.group), to_view(allocation.topic),
      answered ? "a queue was left with no owner" : reason_in(error)));
  return std::optional<std::vector<std::uint32_t>>{};
}

}  // namespace keel::broker
