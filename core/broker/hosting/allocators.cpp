#include "broker/hosting/allocators.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "broker/hosting/plugin_instance.hpp"
#include "broker/state/errors.hpp"
#include "common/call_meter.hpp"

namespace keel::broker {
namespace {

bool wants_previous_owners(const HostedPlugin& plugin) {
  return table_of<keel_allocator>(plugin).wants_previous_owners != 0;
}

Owners call_allocator(const HostedPlugin& plugin, void* instance, const AllocationInput& input,
                      std::span<const std::uint32_t> previous) {
  std::vector<keel_queue> queues;
  std::vector<keel_bytes> members;
  queues.reserve(input.queues.size());
  for (const auto& [broker, id] : input.queues) queues.push_back({to_bytes(broker), id});
  std::ranges::transform(input.members, std::back_inserter(members), to_bytes);
  const keel_allocation allocation{.struct_size = sizeof(keel_allocation),
                                   .group = to_bytes(input.group),
                                   .topic = to_bytes(input.topic),
                                   .queues = queues.data(),
                                   .queue_count = queues.size(),
                                   .members = members.data(),
                                   .member_count = members.size(),
                                   .previous_owners = previous.empty() ? nullptr : previous.data()};
  // A queue that the plugin forgets must not pass as the first member's.
  std::vector<std::uint32_t> owners(queues.size(), std::numeric_limits<std::uint32_t>::max());
  keel_error error{};

  const CallMeter meter{plugin.host};
  const auto start = CallMeter::Clock::now();
  bool has_answered = false;
  {
    const WatchedCall call{{plugin.descriptor, "allocate", input.topic}};
    has_answered = table_of<keel_allocator>(plugin).allocate(instance, &allocation, owners.data(),
                                                             &error) != 0;
  }
  meter.add(1, CallMeter::Clock::now() - start);

  const auto is_member = [&](std::uint32_t owner) { return owner < members.size(); };
  if (has_answered && std::ranges::all_of(owners, is_member)) return owners;
  meter.add_error();
  failures_of(plugin).add();
  plugin.host.error(fmt::format(
      "no allocation for group \"{}\" on topic \"{}\": {}. Its members keep the queues they have.",
      input.group, input.topic,
      has_answered ? "a queue was left with no owner" : reason_in(error)));
  return std::nullopt;
}

}  // namespace

Result<std::unique_ptr<Allocators>> Allocators::create(std::vector<HostedPlugin> plugins,
                                                       PluginWatchdog& watchdog) {
  auto allocators = std::make_unique<Allocators>();
  for (const HostedPlugin& plugin : plugins) {
    Result<std::shared_ptr<void>> instance = create_instance<keel_allocator>(plugin);
    if (!instance) return instance.error();
    allocators->instances_.push_back(std::move(*instance));
    allocators->workers_.push_back(watchdog.add(plugin));
  }
  allocators->plugins_ = std::move(plugins);
  return allocators;
}

bool Allocators::has(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  return find_plugin(plugins_, name) != nullptr;
}

bool Allocators::remembers(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  const HostedPlugin* plugin = find_plugin(plugins_, name);
  return plugin != nullptr && wants_previous_owners(*plugin);
}

void Allocators::add_faults(std::vector<PluginFault>& faults) {
  const std::scoped_lock lock{mutex_};
  broker::add_faults(workers_, faults);
}

void Allocators::swap(Allocators& other) {
  const std::scoped_lock lock{mutex_};
  plugins_.swap(other.plugins_);
  workers_.swap(other.workers_);
  instances_.swap(other.instances_);
}

void Allocators::allocate(std::string_view name, std::shared_ptr<const AllocationInput> input,
                          std::function<void(Result<Owners>)> done) {
  std::unique_lock lock{mutex_};
  const HostedPlugin* plugin = find_plugin(plugins_, name);
  if (plugin == nullptr) {
    lock.unlock();
    return done(fail(Cause::unsupported,
                     "allocator \"{:.64}\" is not loaded. Add its [allocator.NAME] table to the "
                     "broker's configuration.",
                     name));
  }
  const SharedWorkers workers = workers_[plugin - plugins_.data()];
  const std::shared_ptr<void> instance = instances_[plugin - plugins_.data()];
  lock.unlock();

  const auto owners = std::make_shared<Owners>();
  std::string subject = fmt::format(R"(group "{}" on topic "{}")", input->group, input->topic);
  workers->run({instance.get(), std::move(subject),
                [this, workers, instance, owners, input = std::move(input)] {
                  const HostedPlugin& called = workers->plugin();
                  const bool remembers = wants_previous_owners(called);
                  *owners = call_allocator(
                      called, instance.get(), *input,
                      remembers ? previous_.find(*input) : std::vector<std::uint32_t>{});
                  if (remembers && *owners)
                    previous_.keep(*input, **owners, called.host.steady_ms());
                },
                [owners, done = std::move(done)](const Status& ran) {
                  done(ran ? Result<Owners>{std::move(*owners)} : ran.error());
                }});
}

}  // namespace keel::broker
