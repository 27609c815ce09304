// Keel's own requests for what a broker holds. They follow common/services/backlogs.hpp.
#pragma once

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// With the code `keel_list_timers` or `keel_list_transactions`.
struct ListPending {
  RequestCode code = RequestCode::keel_list_timers;
  IfSet<"topic"> topic;
  Optional<"fromTime", TimeMs> from_time;
  Optional<"fromNumber", std::int64_t> from_number;
  Optional<"count", std::int32_t> count = 100;
  IfSet<"descending", bool> descending;
  IfSet<"filter"> filter;

  struct Entry {
    JsonField<"time", TimeMs> time;
    JsonField<"number", std::int64_t> number;
    JsonField<"topic"> topic;
    JsonField<"id"> id;
    JsonField<"tag"> tag;
    JsonField<"keys"> keys;
    JsonField<"storedAt", TimeMs> stored_at;
    JsonField<"producerGroup"> producer_group;
    JsonField<"checks", std::int32_t> checks;
  };
  struct Reply {
    JsonField<"total", std::int64_t> total;
    JsonField<"entries", std::vector<Entry>> entries;
    JsonField<"hasMore", bool> has_more;
    /// These two are the page's `examined_to`. The number is -1 if it has none.
    JsonField<"examinedTime", TimeMs> examined_time = 0;
    JsonField<"examinedNumber", std::int64_t> examined_number = -1;
  };
};

/// With the code `keel_cancel_timer`, `keel_commit_transaction` or `keel_roll_back_transaction`.
struct ChangePending {
  RequestCode code = RequestCode::keel_cancel_timer;
  Required<"topic"> topic;
  Required<"id"> id;

  struct Reply {
    Required<"changed", std::int64_t> changed;
  };
};

struct PurgeTopic {
  static constexpr RequestCode code = RequestCode::keel_purge_topic;
  Required<"topic"> topic;

  struct Reply {
    Required<"messages", std::int64_t> messages;
    Required<"timers", std::int64_t> timers;
    Required<"transactions", std::int64_t> transactions;
  };
};

/// The reply to `keel_backlog`, which has no fields.
struct BacklogReply {
  struct Entry {
    JsonField<"topic"> topic;
    JsonField<"group"> group;
    JsonField<"messages", std::int64_t> messages;
    JsonField<"timers", std::int64_t> timers;
    JsonField<"transactions", std::int64_t> transactions;
  };

  JsonField<"permissions", std::int32_t> permissions;
  JsonField<"quietMs", TimeMs> quiet_ms;
  JsonField<"entries", std::vector<Entry>> entries;
  JsonField<"hasMore", bool> has_more;
};

}  // namespace keel::remoting::requests
