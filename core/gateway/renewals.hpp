#pragma once

#include <keel/host.hpp>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <keel/services/gateway.hpp>

namespace keel::gateway {

/// Keeps push consumers' messages hidden while they work on them, since they never extend a lease
/// themselves. None of this is stored: after a restart the leases just run out.
///
/// Threading: any thread.
class Renewals {
 public:
  /// Call `sweep` at least this often.
  static constexpr TimeMs sweep_interval_ms = 10'000;

  struct Source {
    std::string client_id;
    std::string broker = {};
    std::string group = {};
    std::string topic = {};

    auto operator<=>(const Source&) const = default;
  };

  /// As Master::hide, at the source's master. With no time, the group's retry policy gives one.
  using Hide = std::function<void(const Source&, const Lease&, std::optional<TimeMs>, LeaseChange,
                                  Done<Result<Lease>>)>;

  Renewals(Hide hide, Host host) : hide_(std::move(hide)), host_(host) {}

  void hold(const Source& source, std::span<const Lease> leases);
  /// Stops renewing the lease that the client knows, and returns the one that holds the message
  /// now.
  Lease forget(const Source& source, const Lease& first);

  /// For messages that never reached the client: they come again in a second.
  void give_back(const Source& source, std::span<const Lease> leases);

  void heard_from(const std::string& client_id);
  /// Gives back all that the client holds.
  void client_left(const std::string& client_id);

  /// Renews the leases that are half gone, and gives back those of clients that fell silent.
  void sweep();

 private:
  /// The message's position, and when its first lease was taken.
  using LeaseKey = std::pair<Position, TimeMs>;
  struct Held {
    Lease current;
    TimeMs since = 0;
    TimeMs renewed = 0;
  };
  struct SourceLeases {
    TimeMs heard = 0;
    std::map<LeaseKey, Held> leases;
  };
  using LeasesBySource = std::map<Source, SourceLeases>;

  void release(const LeasesBySource& sources);
  void renew(const Source& source, LeaseKey key, const Lease& lease);

  /// Never called with the mutex held, because it may answer at once.
  Hide hide_;
  Host host_;
  std::mutex mutex_;
  LeasesBySource by_source_;
};

}  // namespace keel::gateway
