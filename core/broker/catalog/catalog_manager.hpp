#pragma once

#include <atomic>
#include <functional>
#include <keel/host.hpp>
#include <keel/services/catalog.hpp>
#include <string_view>

#include "broker/log/broker_log.hpp"
#include "common/retention_rules.hpp"

namespace keel::broker {

/// A consumer group and a topic that it may read.
struct ReadAccess {
  Group group;
  TopicId topic = 0;
  std::int32_t queues = 0;
  bool has_priorities = false;

  GroupQueue reader(std::int32_t queue_id) const { return {group.id, queue_key(topic, queue_id)}; }
};

/// Creates and changes topics and consumer groups.
class CatalogManager {
 public:
  /// Hears of each topic that is created, changed or (with null) deleted, from one thread at a
  /// time.
  using TopicObserver = std::function<void(std::string_view name, const TopicConfig* config)>;
  using AllocatorCheck = std::function<bool(std::string_view name)>;
  /// Hears which bits of `permission` are withheld from all topics.
  using PermissionObserver = std::function<void(std::int32_t withheld)>;

  CatalogManager(BrokerLog& log, Host host, TopicObserver observer, AllocatorCheck is_loaded,
                 PermissionObserver withhold, RetentionRules retention_rules);

  /// After recovery: shows the observer every topic.
  void show_topics();

  /// For a follower: shows the observer a topic that this change is about to affect.
  void notice(const Change& change);

  /// Tells the observer that the topic has been deleted.
  void hide(std::string_view name) { observer_(name, nullptr); }

  /// For a leader: adds the topics that clients expect.
  Status open();

  void set_available(bool available) { is_available_.store(available); }

  /// Before any request: adds a condition to `availability`.
  void require(std::function<Status()> condition) { condition_ = std::move(condition); }

  /// Creates the group if it is unknown and the settings allow that. A follower cannot, and gives
  /// the default settings under an id that no group has.
  Result<Group> use_group(std::string_view name, const GroupConfig& if_new = {});

  /// As `use_group`, and checks that the group may read the topic and that the queue is there.
  /// A lite group may read only its parent, and only for a caller that `takes_lite_topics`.
  Result<ReadAccess> read_access(std::string_view group, std::string_view topic,
                                 std::int32_t queue_id, bool takes_lite_topics = false);

  /// Makes sure that the group's retry topic exists, with as many queues as the group asks for.
  Status provide_retry_topic(std::string_view group, const GroupConfig& config);

  /// For the broker's own topics, which no limit applies to: creates it with one queue if it is
  /// unknown, and then flushes.
  Status provide_topic(Writer& writer, std::string_view name);

  /// Creates a producer's topic on the model of another, if the settings allow that. Flushes.
  Status create_on_model(Writer& writer, std::string_view name, std::string_view model,
                         std::int32_t max_queues);

  const BrokerIdentity& identity() const { return identity_; }
  const RetentionRules& retention_rules() const { return retention_rules_; }
  Status availability() const;
  std::optional<TopicConfig> find_topic(std::string_view name) const;
  std::optional<GroupConfig> find_group(std::string_view name) const;
  Status put_topic(std::string_view name, const TopicConfig& config);
  /// Leaves a topic that exists as it is.
  Status create_topic(std::string_view name, const TopicConfig& config);
  Status put_group(std::string_view name, const GroupConfig& config);
  /// These check them all first.
  Status put_topics(const NamedConfigs<TopicConfig>& topics);
  Status put_groups(const NamedConfigs<GroupConfig>& groups);
  std::int32_t permissions() const;
  Status set_permissions(std::int32_t wanted);
  AutoCreation auto_creation() const { return {auto_create_topics_, auto_create_groups_}; }
  Status set_auto_creation(AutoCreation wanted);

 private:
  /// As `store_topic`, but within the limits on what clients may create.
  Status store_client_topic(Writer& writer, std::string_view name, const TopicConfig& config);
  Status store_topic(Writer& writer, std::string_view name, const TopicConfig& config);
  Status check(std::string_view name, const TopicConfig& config) const;
  Result<Group> store_group(Writer& writer, std::string_view name, const GroupConfig& config);
  Status provide_model_topic(Writer& writer);
  void show(std::string_view name, const TopicConfig& config);

  BrokerLog& log_;
  TopicObserver observer_;
  AllocatorCheck is_loaded_;
  PermissionObserver withhold_;
  const RetentionRules retention_rules_;
  const BrokerIdentity identity_;
  std::atomic<bool> auto_create_topics_;
  std::atomic<bool> auto_create_groups_;
  std::atomic<bool> is_available_ = false;
  std::function<Status()> condition_ = [] { return Status{}; };
};

}  // namespace keel::broker
