#pragma once

#include <keel/services/inspecting.hpp>
#include <keel/services/metering.hpp>

#include "services/service.hpp"

namespace keel::services {

/// Serves listings, progress and traffic figures.
class StatsService final : private Service, public Inspecting, public Metering {
 public:
  StatsService(const keel::broker::Components& parts, const access::Users& rights, Host host)
      : Service(parts, rights), host_(host) {}

  void topics(const Caller& caller, std::size_t first, std::size_t count,
              Done<Result<Page<TopicConfig>>> done) override;
  void groups(const Caller& caller, std::size_t first, std::size_t count,
              Done<Result<Page<GroupConfig>>> done) override;
  Result<bool> has_group(const Caller& caller, std::string_view name) const override;
  void group_summaries(const Caller& caller, std::string_view topic, std::string_view after,
                       Done<Result<SummaryPage<GroupSummary>>> done) override;
  void topic_summaries(const Caller& caller, std::string_view topic, std::string_view after,
                       Done<Result<SummaryPage<TopicSummary>>> done) override;
  void survey_groups(const Caller& caller, std::string_view after, bool only_faults,
                     Done<Result<SummaryPage<GroupSurvey>>> done) override;
  void groups_reading(const Caller& caller, std::string_view topic,
                      Done<Result<std::vector<std::string>>> done) override;
  void queue_stats(const Caller& caller, std::string_view topic,
                   Done<Result<std::vector<QueueStats>>> done) override;
  void progress(const Caller& caller, std::string_view group, std::string_view topic,
                Done<Result<GroupProgress>> done) override;
  void all_progress(const Caller& caller, Done<Result<std::vector<GroupProgress>>> done) override;
  void lag(const Caller& caller, Done<Result<std::vector<Lag>>> done) override;
  void retention(const Caller& caller, std::string_view group,
                 Done<Result<std::vector<RetentionReport>>> done) override;
  void oldest_time(const Caller& caller, Done<Result<std::optional<TimeMs>>> done) override;
  Result<Vitals> vitals(const Caller& caller) const override;
  void contents(const Caller& caller, Done<Result<StoreContents>> done) override;
  void flows(const Caller& caller, Done<Result<std::vector<Flow>>> done) override;
  void events(const Caller& caller, Done<Result<std::vector<EventCount>>> done) override;
  Result<Rate> rate(const Caller& caller, Measure measure, std::string_view topic,
                    std::string_view group, TimeMs since) const override;
  void last_hour(const Caller& caller, std::string_view topic, std::string_view group,
                 Done<Result<std::vector<Minute>>> done) override;
  Result<Rate> total(const Caller& caller, Measure measure) const override;
  Result<Timings> timings(const Caller& caller) const override;
  RequestTimer& request_timer(const RequestKind& kind) override;
  Result<std::vector<std::pair<RequestKind, Histogram>>> request_times(
      const Caller& caller) const override;

 private:
  Host host_;
};

}  // namespace keel::services
