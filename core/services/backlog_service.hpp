#pragma once

#include "common/services/backlogs.hpp"
#include "services/service.hpp"

namespace keel::services {

/// Serves the calls with which an operator sees and removes what the broker holds.
class BacklogService final : private Service, public Backlogs {
 public:
  using Service::Service;

  void list_pending(const Caller& caller, const PendingQuery& query,
                    Done<Result<PendingPage>> done) override;
  void change_pending(const Caller& caller, const PendingChange& change,
                      Done<Result<std::int64_t>> done) override;
  void purge_topic(const Caller& caller, const std::string& topic,
                   Done<Result<PurgeCounts>> done) override;
  void adopt_archive(const Caller& caller, Done<Result<std::uint64_t>> done) override;
  void measure(const Caller& caller, Done<Result<Backlog>> done) override;
};

}  // namespace keel::services
