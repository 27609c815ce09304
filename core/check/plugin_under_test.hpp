#pragma once

#include <deque>
#include <keel/conformance/allocator_driver.hpp>
#include <keel/conformance/filter.hpp>

#include "kernel/clock.hpp"
#include "kernel/counters.hpp"
#include "kernel/log.hpp"
#include "kernel/plugin.hpp"
#include "kernel/plugin_host.hpp"

namespace keel::check {

/// The plugin that is being checked, and what hosts it. Its log is dropped.
class PluginUnderTest final : private kernel::Log {
 public:
  /// Each of `settings` is KEY=VALUE.
  PluginUnderTest(std::unique_ptr<kernel::Plugin> plugin, std::vector<std::string> settings)
      : plugin_(std::move(plugin)), settings_(std::move(settings)) {}

  const kernel::Plugin& plugin() const { return *plugin_; }
  const std::shared_ptr<const kernel::Plugin>& shared_plugin() const { return plugin_; }
  TimeMs now_ms() const { return clock_.now_ms(); }

  /// Null if it declares none of that name.
  const keel_setting* setting(std::string_view name) const;

  /// The user's settings, overridden by `imposed`.
  Result<kernel::Settings> read_settings(std::vector<std::string> imposed = {}) const;

  /// Makes a host with such settings. It lives as long as this object.
  Result<Host> host(std::vector<std::string> imposed = {});

  /// With no `expressions`, it finds a common one that the filter accepts.
  Result<std::vector<conformance::FilterSubject>> filters(
      Host host, std::vector<std::string> expressions) const;

 private:
  void write(keel_log_level /*level*/, std::string_view /*line*/) override {}

  std::shared_ptr<const kernel::Plugin> plugin_;
  std::vector<std::string> settings_;
  kernel::SystemClock clock_;
  kernel::Counters counters_;
  std::deque<kernel::PluginHost> hosts_;
};

}  // namespace keel::check
