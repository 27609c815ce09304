// Topics and consumer groups.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keel {

/// The bits of TopicConfig::permissions.
namespace permission {
inline constexpr std::int32_t inherit = 1;  // Producers may create topics on the model of this one.
inline constexpr std::int32_t write = 2;
inline constexpr std::int32_t read = 4;
}  // namespace permission

/// If a topic has this attribute, gRPC clients may send it only messages of that type: NORMAL,
/// FIFO, DELAY, TRANSACTION, PRIORITY or LITE. MIXED and UNSPECIFIED take any.
inline constexpr const char* message_type_attribute = "message.type";
/// If a topic has this one too, its type binds every producer.
inline constexpr const char* strict_type_attribute = "keel.strict.type";
/// For a group: the percentage of its pops of a PRIORITY topic that start at the highest level.
inline constexpr const char* priority_factor_attribute = "priority.factor";

struct TopicConfig {
  std::int32_t read_queues = 8;
  std::int32_t write_queues = 8;
  std::int32_t permissions = permission::read | permission::write;
  bool ordered = false;
  std::map<std::string, std::string> attributes = {};

  bool operator==(const TopicConfig&) const = default;
};

inline bool has_type(const TopicConfig& topic, std::string_view type) {
  if (topic.attributes.empty()) return false;
  const auto declared = topic.attributes.find(message_type_attribute);
  return declared != topic.attributes.end() && declared->second == type;
}

/// Where a group starts on a topic that it has not read before.
enum class GroupStart : std::uint8_t {
  /// At the first message of a young queue; otherwise where the client asks.
  as_rocketmq,
  first,
  last,
};

/// How long a gRPC push consumer waits before each retry.
struct RetryPolicy {
  /// The last one repeats. If there are none, the broker's delay levels apply.
  std::vector<TimeMs> delays_ms = {};
  /// Unless it is zero, there are two delays, and the wait grows from the first to the second.
  std::int32_t multiplier = 0;

  bool operator==(const RetryPolicy&) const = default;
};

struct GroupConfig {
  bool may_consume = true;
  bool may_broadcast = true;
  /// Whether members are told when they should rebalance.
  bool notify_members = true;
  bool ordered = false;
  std::int32_t retry_queues = 1;
  std::int32_t max_retries = 16;
  GroupStart start = GroupStart::as_rocketmq;
  /// If set, it is used whichever allocator a client names.
  std::string allocator = {};
  RetryPolicy retry_policy = {};
  std::map<std::string, std::string> attributes = {};

  bool operator==(const GroupConfig&) const = default;
};

/// The broker's name, which clients use to name its queues, and that of its cluster.
struct BrokerIdentity {
  std::string name;
  std::string cluster;
};

/// Whether topics and groups are created on first use.
struct AutoCreation {
  bool topics = true;
  bool groups = true;
};

template <typename Config>
using NamedConfigs = std::vector<std::pair<std::string, Config>>;

/// Threading: any thread. A change is answered once it is as safe as an acknowledged send.
class Catalog {
 public:
  virtual const BrokerIdentity& identity() const = 0;

  /// Fails while this replica has nothing to serve, as when it is being filled. Its answers would
  /// then be those of an empty broker, so a transport refuses every request instead.
  virtual Status availability() const = 0;

  /// Fails with `no_such_topic` if there is none.
  virtual Result<TopicConfig> find_topic(const Caller& caller, std::string_view name) const = 0;
  /// A group that does not exist yet has the settings that its first consumer would give it.
  virtual Result<GroupConfig> find_group(const Caller& caller, std::string_view name) const = 0;

  /// Each creates it, or replaces its settings.
  virtual void put_topic(const Caller& caller, std::string_view name, const TopicConfig& config,
                         Done<Status> done) = 0;
  virtual void put_group(const Caller& caller, std::string_view name, const GroupConfig& config,
                         Done<Status> done) = 0;

  /// These put several. If one is not valid or not allowed, they change nothing.
  virtual void put_topics(const Caller& caller, NamedConfigs<TopicConfig> topics,
                          Done<Status> done) = 0;
  virtual void put_groups(const Caller& caller, NamedConfigs<GroupConfig> groups,
                          Done<Status> done) = 0;

  /// As `put_topic`, but it leaves a topic that exists as it is.
  virtual void create_topic(const Caller& caller, std::string_view name, const TopicConfig& config,
                            Done<Status> done) = 0;

  virtual Result<AutoCreation> auto_creation(const Caller& caller) const = 0;
  /// The change lasts until the broker is started again.
  virtual void set_auto_creation(const Caller& caller, AutoCreation wanted, Done<Status> done) = 0;

  /// The bits of `permission` that the broker's topics may have in routes. Without `read`, the
  /// broker also refuses reads. A change is stored.
  virtual Result<std::int32_t> permissions(const Caller& caller) const = 0;
  virtual void set_permissions(const Caller& caller, std::int32_t wanted, Done<Status> done) = 0;

 protected:
  ~Catalog() = default;
};

}  // namespace keel
