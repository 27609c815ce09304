#pragma once

#include <keel/services/metering.hpp>
#include <map>
#include <mutex>

#include "broker/metrics/summary_meter.hpp"

namespace keel::broker {

/// Keeps the last hour's traffic and lag of the broker, of each topic and of each consumer group.
///
/// At the end of each minute it records the totals that have changed. So a topic or group takes at
/// most 2 KiB, one that is idle takes at most one sample, and an idle broker measures nothing. Its
/// times are on the steady clock, so that setting the wall clock only moves the minutes' names.
class HistoryRecorder {
 public:
  HistoryRecorder(const Storage& storage, const BrokerLog& log, const Commits& commits,
                  const Inspector& inspector, const ProgressMeter& progress,
                  const SummaryMeter& summaries, const Traffic& traffic, Host host);

  /// A task for a scheduler that may wait for the disk.
  TimeMs run(TimeMs now);

  /// [any thread that may wait] As Metering::last_hour.
  Result<std::vector<Minute>> last_hour(const std::string& topic, const std::string& group) const;

  /// [any thread] How many samples it holds.
  std::size_t size() const;

 private:
  /// At most one of the two is set. With neither, it is the whole broker.
  using Subject = std::pair<TopicId, GroupId>;

  struct Figures {
    Traffic::Totals totals = {};
    std::int64_t lag = 0;

    bool operator==(const Figures&) const = default;
  };
  struct Sample {
    TimeMs at = 0;
    Figures figures;
  };
  struct Series {
    std::vector<Sample> samples = {};
    /// When a pass last came by. A subject that a pass misses has been deleted.
    TimeMs seen_at = 0;
  };

  /// One minute's walk over the consumer groups, and then over the topics.
  struct Pass {
    bool has_groups_left = true;
    std::string after = {};
    std::map<std::string, std::int64_t> lag_by_topic = {};
    std::int64_t lag = 0;
  };

  /// While these stay the same, so does every figure.
  struct Activity {
    Position log_start = 0;
    Position committed = 0;
    Traffic::Totals totals = {};

    bool operator==(const Activity&) const = default;
  };

  /// Each returns whether it has reached the end.
  bool record_some_groups(Pass& pass);
  bool record_some_topics(Pass& pass);
  void record(Subject subject, std::int64_t lag);

  std::int64_t lag_on(const std::string& group, const std::string& topic) const;
  std::int64_t present_lag(const std::string& topic, const std::string& group) const;
  TimeMs wall_ms() const { return log_.clock().to_wall(log_.clock().now_ms()); }

  const Storage& storage_;
  const BrokerLog& log_;
  const Commits& commits_;
  const Inspector& inspector_;
  const ProgressMeter& progress_;
  const SummaryMeter& summaries_;
  const Traffic& traffic_;
  Host host_;
  const TimeMs started_ = host_.steady_ms();

  // Only `run` uses these two.
  std::optional<Pass> pass_;
  std::optional<Activity> recorded_activity_;

  mutable std::mutex mutex_;
  /// The end of the first minute that has not been recorded yet. Only `run` changes it.
  TimeMs due_;
  std::map<Subject, Series> series_;
};

}  // namespace keel::broker
