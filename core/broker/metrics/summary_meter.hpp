#pragma once

#include <keel/services/summaries.hpp>

#include "broker/metrics/inspector.hpp"
#include "broker/metrics/progress_meter.hpp"

namespace keel::broker {

/// Sums up each topic or consumer group in a few figures. keel/services/inspecting.hpp describes
/// the pages.
///
/// Threading: any thread that may wait for the disk.
class SummaryMeter {
 public:
  SummaryMeter(const BrokerLog& log, const MessageReader& messages, const Inspector& inspector,
               const ProgressMeter& progress, const Members& members, const Traffic& traffic)
      : log_(log),
        messages_(messages),
        inspector_(inspector),
        progress_(progress),
        members_(members),
        traffic_(traffic) {}

  SummaryPage<GroupSummary> groups(const std::string& topic, const std::string& after) const;
  SummaryPage<TopicSummary> topics(const std::string& topic, const std::string& after) const;

  /// Those that have an offset on the topic or a live subscription to it, sorted.
  std::vector<std::string> groups_reading(const std::string& topic) const;

  /// The topics that count in the group's lag. Its own dead letters do not.
  std::vector<std::string> topics_owed_by(const std::string& group) const;

 private:
  GroupSummary summarize_group(const std::string& group) const;
  void add_lag(const std::string& topic, GroupSummary& summary) const;
  std::optional<TopicSummary> summarize_topic(const std::string& name) const;
  std::int64_t dead_letters_of(const std::string& group) const;

  const BrokerLog& log_;
  const MessageReader& messages_;
  const Inspector& inspector_;
  const ProgressMeter& progress_;
  const Members& members_;
  const Traffic& traffic_;
};

}  // namespace keel::broker
