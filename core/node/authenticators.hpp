#pragma once

#include <thread>

#include "access/user_cache.hpp"
#include "broker/hosting/plugin_watchdog.hpp"

namespace keel::node {

/// The authenticator plugins that are in force. They belong to the node, and not to its broker,
/// because a proxy checks its own clients. They are asked in the file's order, until one knows the
/// name or fails.
///
/// Threading: any thread, but one reload at a time.
class Authenticators {
 public:
  struct Created {
    broker::SharedWorkers workers;
    /// Null if the plugin is disabled.
    std::shared_ptr<void> instance;
  };
  using Chain = std::vector<Created>;

  explicit Authenticators(Host host) : host_(host) {}
  ~Authenticators() { stop(); }

  Result<Chain> create(const std::vector<broker::HostedPlugin>& plugins);
  void install(Chain chain);

  access::UserCache& cache() { return cache_; }
  void add_faults(std::vector<broker::PluginFault>& faults) const;

  /// Denies the logins that wait, and all later ones.
  void stop();

 private:
  using Done = std::function<void(access::UserCache::Answer)>;

  void ask(const std::shared_ptr<const Chain>& chain, std::size_t index, const std::string& name,
           const Done& done);
  Error denial(const broker::HostedPlugin& plugin, const Error& failure);
  void keep_time(const std::stop_token& stop);

  const Host host_;
  std::atomic<std::shared_ptr<const Chain>> chain_{std::make_shared<const Chain>()};
  std::atomic<TimeMs> quiet_until_ = 0;
  access::UserCache cache_{host_, [this](const std::string& name, const Done& done) {
                             ask(chain_.load(), 0, name, done);
                           }};
  broker::PluginWatchdog watchdog_;
  /// It starts with the first plugin.
  std::jthread timer_;
};

}  // namespace keel::node
