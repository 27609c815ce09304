// The requests about lite topics: those between a proxy and a master, and those of `mqadmin`.
#pragma once

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// Keel's own, with which a proxy passes on a LiteChange.
struct ChangeLite {
  static constexpr RequestCode code = RequestCode::keel_change_lite;
  JsonField<"action", std::int32_t> action;
  JsonField<"group"> group;
  JsonField<"parent"> parent;
  JsonField<"clientID"> client_id;
  JsonField<"names", std::vector<std::string_view>> names;
  JsonField<"seekTo", std::int32_t> seek_to;
  JsonField<"seekValue", std::int64_t> seek_value;
};

/// A master tells a proxy that one of its consumers has lost a lite topic to another.
struct UnsubscribeLite {
  static constexpr RequestCode code = RequestCode::unsubscribe_lite;
  Required<"clientId"> client_id;
  Required<"liteTopic"> name;
};

using LiteParent = OneName<RequestCode::lite_parent, "topic">;
using DispatchLite = OneName<RequestCode::dispatch_lite, "group">;

struct LiteTopic {
  static constexpr RequestCode code = RequestCode::lite_topic;
  Required<"parentTopic"> parent;
  Required<"liteTopic"> name;
};

struct LiteMember {
  static constexpr RequestCode code = RequestCode::lite_member;
  Required<"parentTopic"> parent;
  Required<"group"> group;
  Required<"clientId"> client_id;
  Optional<"maxCount", std::int32_t> max_names = 1'000;
};

struct LiteGroup {
  static constexpr RequestCode code = RequestCode::lite_group;
  Required<"group"> group;
  IfSet<"liteTopic"> name;
  Optional<"topK", std::int32_t> count;
};

}  // namespace keel::remoting::requests
