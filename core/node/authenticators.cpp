#include "node/authenticators.hpp"

#include <keel/authenticator.h>

#include "broker/hosting/plugin_instance.hpp"
#include "node/authenticator.hpp"

namespace keel::node {

Result<Authenticators::Chain> Authenticators::create(
    const std::vector<broker::HostedPlugin>& plugins) {
  Chain chain;
  for (const broker::HostedPlugin& plugin : plugins) {
    Result<std::shared_ptr<void>> instance = broker::create_instance<keel_authenticator>(plugin);
    if (!instance) return instance.error();
    chain.push_back({watchdog_.add(plugin), std::move(*instance)});
  }
  return chain;
}

void Authenticators::install(Chain chain) {
  if (!chain.empty() && !timer_.joinable())
    timer_ = std::jthread{std::bind_front(&Authenticators::keep_time, this)};
  chain_.store(std::make_shared<const Chain>(std::move(chain)));
  cache_.distrust_all();
}

void Authenticators::add_faults(std::vector<broker::PluginFault>& faults) const {
  const std::shared_ptr<const Chain> chain = chain_.load();
  for (const Created& one : *chain) broker::add_faults({&one.workers, 1}, faults);
}

void Authenticators::stop() {
  timer_ = {};
  watchdog_.stop();
}

void Authenticators::ask(const std::shared_ptr<const Chain>& chain, std::size_t index,
                         const std::string& name, const Done& done) {
  if (index == chain->size()) return done({});
  const Created& asked = (*chain)[index];
  const auto found = std::make_shared<Result<std::shared_ptr<const User>>>(Error{});
  asked.workers->run({asked.instance.get(), fmt::format("the user \"{}\"", name),
                      [asked, name, found] {
                        const broker::HostedPlugin& plugin = asked.workers->plugin();
                        *found = CallMeter{plugin.host}.measure(
                            [&] { return ask_authenticator(plugin, asked.instance.get(), name); });
                      },
                      [this, chain, index, name, found, done](const Status& ran) {
                        const broker::HostedPlugin& plugin = (*chain)[index].workers->plugin();
                        if (!ran || !*found)
                          return done({denial(plugin, ran ? found->error() : ran.error())});
                        if (!**found) return ask(chain, index + 1, name, done);
                        done({*found, plugin.host.number("cache_time")});
                      }});
}

// The client has proved nothing, so only the log gets the reason.
Error Authenticators::denial(const broker::HostedPlugin& plugin, const Error& failure) {
  constexpr TimeMs log_interval_ms = 10'000;
  broker::failures_of(plugin).add();
  if (const TimeMs now = host_.steady_ms(); now >= quiet_until_) {
    quiet_until_ = now + log_interval_ms;
    plugin.host.error("cannot look a user up, so its login is denied: " + failure.message);
  }
  return {Cause::forbidden, fmt::format("[{}] cannot look the user up. The node's log says why.",
                                        broker::title_of(plugin))};
}

void Authenticators::keep_time(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never_told;
  std::unique_lock lock{mutex};
  while (!never_told.wait_for(lock, stop, std::chrono::seconds{1},
                              [&] { return stop.stop_requested(); })) {
    watchdog_.run(host_.steady_ms());
    std::vector<broker::PluginFault> faults;
    add_faults(faults);
    if (!faults.empty()) cache_.distrust_all();
    cache_.refresh();
  }
}

}  // namespace keel::node
