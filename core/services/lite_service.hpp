#pragma once

#include <keel/services/lite_topics.hpp>

#include "services/service.hpp"

namespace keel::services {

/// Serves subscriptions to lite topics, and questions about them. The rights are the parent's.
class LiteService final : private Service, public LiteTopics {
 public:
  using Service::Service;

  void change(const Caller& caller, LiteChange change, Done<Status> done) override;
  void overview(const Caller& caller, std::string_view parent,
                Done<Result<LiteOverview>> done) override;
  void stats(const Caller& caller, std::string_view parent, std::string_view name,
             Done<Result<LiteTopicStats>> done) override;
  void list(const Caller& caller, LiteListQuery query,
            Done<Result<std::vector<ListedLiteTopic>>> done) override;
  void member(const Caller& caller, std::string_view group, std::string_view client_id,
              Done<Result<LiteMember>> done) override;
  void lag(const Caller& caller, std::string_view group, std::string_view name, std::int32_t count,
           Done<Result<LiteGroupLag>> done) override;
};

}  // namespace keel::services
