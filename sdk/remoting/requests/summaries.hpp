// Keel's own requests for operators' figures. They follow the services of the same names.
#pragma once

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// As GetGroupConfig, but it fails if there is no such group.
using FindGroup = OneName<RequestCode::keel_find_group, "group">;

struct GroupSummaries {
  static constexpr RequestCode code = RequestCode::keel_group_summaries;
  IfSet<"topic"> topic;
  IfSet<"after"> after;

  struct Entry {
    JsonField<"group"> group;
    JsonField<"isHidden", bool> is_hidden;
    JsonField<"members", std::vector<std::string_view>> members;
    JsonField<"lag", std::int64_t> lag;
    JsonField<"lagAge", std::optional<TimeMs>> lag_age_ms;
    JsonField<"deadLetters", std::int64_t> dead_letters;
  };
};

struct TopicSummaries {
  static constexpr RequestCode code = RequestCode::keel_topic_summaries;
  IfSet<"topic"> topic;
  IfSet<"after"> after;

  struct Entry {
    JsonField<"topic"> topic;
    JsonField<"messages", std::int64_t> messages;
    JsonField<"timers", std::int64_t> timers;
    JsonField<"transactions", std::int64_t> transactions;
    JsonField<"deadLetters", std::int64_t> dead_letters;
    JsonField<"groups", std::vector<std::string_view>> groups;
  };
};

/// An entry has "group", and what the replies to ConsumerConnections and ConsumeStats say of its
/// members and offsets. As in the two above, the reply has "entries" and "next".
struct SurveyGroups {
  static constexpr RequestCode code = RequestCode::keel_survey_groups;
  IfSet<"onlyFaults", bool> only_faults;
  IfSet<"after"> after;
};

struct LastHour {
  static constexpr RequestCode code = RequestCode::keel_last_hour;
  IfSet<"topic"> topic;
  IfSet<"group"> group;

  struct Entry {
    JsonField<"at", TimeMs> at;
    JsonField<"recordedMs", TimeMs> recorded_ms;
    JsonField<"sent", std::uint64_t> sent;
    JsonField<"delivered", std::uint64_t> delivered;
    JsonField<"lag", std::int64_t> lag;
  };
  struct Reply {
    JsonField<"minutes", std::vector<Entry>> minutes;
  };
};

struct PreviewReset {
  static constexpr RequestCode code = RequestCode::keel_preview_reset;
  Required<"group"> group;
  Required<"topic"> topic;
  /// As in ResetOffset.
  Required<"timestamp", TimeMs> time;

  struct Entry {
    JsonField<"to", QueueOffset> to;
    JsonField<"skipped", std::int64_t> skipped;
    JsonField<"repeated", std::int64_t> repeated;
  };
  struct Reply {
    JsonField<"isCounted", bool> is_counted;
    JsonField<"queues", std::vector<Entry>> queues;
  };
};

struct ListLiteTopics {
  static constexpr RequestCode code = RequestCode::keel_list_lite_topics;
  Required<"topic"> parent;
  IfSet<"prefix"> prefix;
  IfSet<"from"> from;
  IfSet<"isDescending", bool> is_descending;
  Required<"count", std::int32_t> count;

  struct Entry {
    JsonField<"name"> name;
    JsonField<"start", QueueOffset> start;
    JsonField<"end", QueueOffset> end;
    JsonField<"lastStored", TimeMs> last_stored;
  };
  struct Reply {
    JsonField<"entries", std::vector<Entry>> entries;
  };
};

}  // namespace keel::remoting::requests
