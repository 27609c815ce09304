#pragma once

#include <keel/services/catalog.hpp>
#include <keel/services/deleting.hpp>
#include <keel/services/resetting.hpp>
#include <keel/services/testing.hpp>

#include "services/service.hpp"

namespace keel::services {

/// Serves the calls that change topics, groups and the broker itself.
class AdminService final : private Service,
                           public Catalog,
                           public Deleting,
                           public Resetting,
                           public TestControls {
 public:
  using Service::Service;

  const BrokerIdentity& identity() const override;
  Status availability() const override;
  Result<TopicConfig> find_topic(const Caller& caller, std::string_view name) const override;
  Result<GroupConfig> find_group(const Caller& caller, std::string_view name) const override;
  void put_topic(const Caller& caller, std::string_view name, const TopicConfig& config,
                 Done<Status> done) override;
  void put_group(const Caller& caller, std::string_view name, const GroupConfig& config,
                 Done<Status> done) override;
  void put_topics(const Caller& caller, NamedConfigs<TopicConfig> topics,
                  Done<Status> done) override;
  void put_groups(const Caller& caller, NamedConfigs<GroupConfig> groups,
                  Done<Status> done) override;
  void create_topic(const Caller& caller, std::string_view name, const TopicConfig& config,
                    Done<Status> done) override;
  Result<AutoCreation> auto_creation(const Caller& caller) const override;
  void set_auto_creation(const Caller& caller, AutoCreation wanted, Done<Status> done) override;
  Result<std::int32_t> permissions(const Caller& caller) const override;
  void set_permissions(const Caller& caller, std::int32_t wanted, Done<Status> done) override;
  void delete_topic(const Caller& caller, std::string_view name, Done<Status> done) override;
  void delete_group(const Caller& caller, std::string_view name, Done<Status> done) override;
  void reset(const Caller& caller, const ResetRequest& request,
             Done<Result<OffsetsByQueue>> done) override;
  void preview(const Caller& caller, std::string_view group, std::string_view topic, TimeMs time,
               Done<Result<ResetPreview>> done) override;
  void advance_a_step(const Caller& caller, Done<Status> done) override;
  void advance_clock(const Caller& caller, TimeMs time, Done<Status> done) override;
  void reset(const Caller& caller, Done<Status> done) override;
  void inject(const Caller& caller, const Faults& faults, Done<Status> done) override;

 private:
  /// A change that shortens a retention deletes messages, so it also needs the right to delete.
  Status may_put(const Caller& caller, std::string_view name, const TopicConfig& config) const;
  Status may_put(const Caller& caller, std::string_view name, const GroupConfig& config) const;
};

}  // namespace keel::services
