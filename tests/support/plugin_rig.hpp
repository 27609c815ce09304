#pragma once

#include <keel/plugin.h>

#include <cstdint>
#include <keel/host.hpp>
#include <keel/plugin.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace keel::test {

/// Loads real plugins from disk through the kernel, and hosts them on a fake clock, with their
/// log lines and counters kept for the test to read. It must outlive what it creates.
/// Threading: the clock, the log and the counters may be used from any thread.
class PluginRig {
 public:
  PluginRig();
  ~PluginRig();

  /// `table` is as in a configuration file: "storage.commitlog". Throws if it cannot be loaded.
  static const keel_plugin& load(std::string_view table);

  /// A host whose settings are `toml`, the inside of a table. Throws if they are not valid.
  Host host(std::span<const keel_setting> settings, std::string_view toml = {});
  Host host(const keel_plugin& plugin, std::string_view toml = {}) {
    return host({plugin.settings, plugin.setting_count}, toml);
  }

  template <typename Interface>
  Result<std::unique_ptr<Interface>> create(std::string_view table, std::string_view toml = {}) {
    const keel_plugin& plugin = load(table);
    return static_cast<const Factory<Interface>*>(plugin.table)->create(host(plugin, toml));
  }

  /// The clock starts at 2026-01-01 00:00 UTC and moves only here. `advance` lets time pass, and
  /// `step_wall_clock` sets the wall clock ahead or back while none does.
  void advance(std::int64_t milliseconds);
  void step_wall_clock(std::int64_t milliseconds);
  /// The wall clock.
  TimeMs now_ms() const;

  /// Every line logged so far, each ended by a newline.
  std::string log() const;
  /// Zero for a counter that was never created.
  std::uint64_t counter(std::string_view name) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::test
