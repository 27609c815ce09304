// Runs a broker inside a program. Link keel::broker.
#pragma once

#include <chrono>
#include <filesystem>
#include <keel/faults.hpp>
#include <keel/result.hpp>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

struct BrokerOptions {
  /// Each is KEY=VALUE, as for `keel serve --set`.
  std::vector<std::string> overrides = {};
  /// Searched for plugins before KEEL_PLUGIN_PATH and the installation that holds this library.
  std::vector<std::filesystem::path> plugin_folders = {};
};

/// What `keel serve` runs, on threads of its own. Brokers share nothing but their plugins' code, so
/// a process may hold several. It handles no signal, and does not read NAMESRV_ADDR.
///
/// Ownership: destroying it stops it cleanly.
/// Threading: any thread.
class __attribute__((visibility("default"))) Broker {
 public:
  /// Returns once it answers requests. After a failure nothing is left running.
  static Result<Broker> start(std::string_view toml, const BrokerOptions& options = {});

  Broker(Broker&&) noexcept;
  Broker& operator=(Broker&&) noexcept;
  ~Broker();

  /// "host:port" by the names of the `ready` line, such as "nameserver" and "grpc".
  std::map<std::string, std::string> addresses() const;

  /// Takes over this configuration's plugins that have C tables, all or none, and returns the
  /// other settings that differ, which need a restart.
  Result<std::vector<std::string>> reload(std::string_view toml, const BrokerOptions& options = {});

  /// As in <keel/services/testing.hpp>.
  Status advance_clock(std::chrono::milliseconds time);
  /// Repeats `advance_a_step` until the broker is idle. It fails after a minute.
  Status advance_until_idle();
  Status reset();
  Status inject(const Faults& faults);

 private:
  struct Parts;
  explicit Broker(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace keel
