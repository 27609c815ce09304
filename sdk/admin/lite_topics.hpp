// Lists the lite topics of a parent topic, a page at a time. It needs Keel.
#pragma once

#include "admin/cluster.hpp"

namespace keel::admin {

struct LiteTopicList {
  static constexpr std::size_t max_count = 1'000;

  std::string parent;
  /// Only those whose names start with this.
  std::string prefix = {};
  /// They are sorted by name, and then by broker group.
  bool is_descending = false;
  std::size_t count = 100;
  /// The `next` of the page before.
  std::string after = {};
};

struct LiteTopicPage {
  /// Each has "lite_topic", "broker", "messages", "start", "end" and "last_stored_at".
  Json rows = Json::array();
  /// It is safe in a URL. Empty on the last page.
  std::string next = {};
};

Result<LiteTopicPage> list_lite_topics(Cluster& cluster, const LiteTopicList& list);

}  // namespace keel::admin
