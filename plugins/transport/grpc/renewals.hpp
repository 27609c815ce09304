#pragma once

#include <keel/host.hpp>
#include <keel/services/popping.hpp>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <tuple>

namespace keel::rpc {

/// Keeps push consumers' messages hidden while they work on them, since they never extend a lease
/// themselves. None of this is stored: after a restart the leases just run out.
///
/// Threading: any thread.
class Renewals {
 public:
  static constexpr TimeMs lease_ms = 60'000;
  /// Call `sweep` at least this often.
  static constexpr TimeMs sweep_interval_ms = 10'000;

  Renewals(Popping& popping, Host host) : popping_(popping), host_(host) {}

  struct Source {
    std::string client_id;
    std::string group;
    std::string topic;

    auto operator<=>(const Source&) const = default;
  };

  void hold(const Source& source, std::span<const LeaseId> leases);
  void forget(const Source& source, const LeaseId& lease);

  /// For messages that never reached the client: they come again in a second.
  void give_back(const Source& source, std::span<const LeaseId> leases);

  void heard_from(const std::string& client_id);
  /// Gives back all that the client holds.
  void client_left(const std::string& client_id);

  /// Renews the leases that are half gone, and gives back those of clients that fell silent.
  void sweep();

 private:
  using LeaseKey = std::tuple<std::int32_t, QueueOffset, TimeMs>;
  struct Holding {
    TimeMs heard = 0;
    /// With when each was last renewed.
    std::map<LeaseKey, TimeMs> leases;
  };

  void release(const Source& source, const Holding& holding);
  void renew(const Source& source, Holding& holding, TimeMs now);

  Popping& popping_;
  Host host_;
  std::mutex mutex_;
  std::map<Source, Holding> holdings_;
};

}  // namespace keel::rpc
