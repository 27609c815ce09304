// A few figures for each of many topics or consumer groups. <keel/services/inspecting.hpp> has the
// calls.
#pragma once

#include <cstdint>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <vector>

namespace keel {

/// A stretch of a list that is sorted by name. The broker chooses its length, to bound its work.
template <typename Entry>
struct SummaryPage {
  std::vector<Entry> entries = {};
  /// The name after which the next page starts. Empty on the last.
  std::string next = {};
};

struct GroupSummary {
  std::string group;
  /// The caller may not observe this group, so all else is left unset.
  bool is_hidden = false;
  /// The distinct client ids of its members.
  std::vector<std::string> members = {};
  std::int64_t lag = 0;
  /// The age of its oldest unfinished message. Unset if that is in an archive that is slow to
  /// answer.
  std::optional<TimeMs> lag_age_ms = 0;
  /// Those that have not been redriven or discarded.
  std::int64_t dead_letters = 0;
};

struct TopicSummary {
  std::string topic;
  std::int64_t messages = 0;
  std::int64_t timers = 0;
  std::int64_t open_transactions = 0;
  /// For a dead-letter topic, as in GroupSummary.
  std::int64_t dead_letters = 0;
  /// The consumer groups that read it, sorted.
  std::vector<std::string> groups = {};
};

}  // namespace keel
