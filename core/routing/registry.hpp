#pragma once

#include <cstdint>
#include <functional>
#include <keel/host.hpp>
#include <keel/services/routing.hpp>
#include <map>
#include <string>

namespace keel::routing {

struct Queues {
  std::int32_t read = 0;
  std::int32_t write = 0;
  std::int32_t permissions = 0;

  static Queues of(const TopicConfig& config) {
    return {config.read_queues, config.write_queues, config.permissions};
  }
  bool operator==(const Queues&) const = default;
};

using TopicQueues = std::map<std::string, Queues, std::less<>>;

/// Refuses a master, as in Registering::register_broker.
Error name_taken_by(std::string_view name, std::string_view address, bool is_running);

/// The brokers that have registered from other processes. Its methods are described in Routing.
///
/// Threading: one caller at a time.
class Registry {
 public:
  struct Member {
    std::string address;
    std::string replication_address = {};
    std::string version = {};
    Epoch epoch = 0;
    std::int64_t lifetime_ms = 0;
    TimeMs renewed = 0;
    std::uint64_t connection = 0;
    /// When a rival for its name was first refused.
    std::optional<TimeMs> contested_at = {};
  };
  struct Set {
    std::string cluster;
    std::map<std::int64_t, Member> members;
    TopicQueues topics;
  };
  using Sets = std::map<std::string, Set, std::less<>>;
  using MemberPredicate =
      std::function<bool(const std::string& name, std::int64_t id, const Member&)>;

  explicit Registry(Host host) : host_(host) {}

  /// Registrations expire when they are next looked at, so there is no need for a thread.
  const Sets& live_sets();
  /// Null if the set has none.
  const Member* master_of(std::string_view name);

  Result<MasterAddresses> add(const Registration& registration);
  Status add_topic(std::string_view broker, std::string_view topic, Queues queues);
  void drop_topic(std::string_view topic, std::string_view cluster);
  bool renew(const RemoteBroker& broker, std::string_view version);
  void drop(const MemberPredicate& should_drop, std::string_view reason);
  bool forget_master(std::string_view name) { return last_masters_.erase(std::string{name}) > 0; }

  /// Makes every broker register in full at its next renewal.
  void outdate_all();

 private:
  struct LastMaster {
    std::string address;
    Epoch epoch = 0;
    std::uint64_t lineage = 0;
    std::string promotions = {};
  };

  Status admit(const Registration& registration);
  Status admit_master(const Registration& registration);
  void drop_expired();

  Host host_;
  Sets sets_;
  /// By broker name, for those that gave a lineage. They stay after the master has left.
  std::map<std::string, LastMaster> last_masters_;
};

}  // namespace keel::routing
