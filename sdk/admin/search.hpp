// Looking messages up by id or by key.
#pragma once

#include "admin/cluster.hpp"
#include "admin/message_page.hpp"

namespace keel::admin {

/// Narrows a look-up to one broker group, one of its queues, or one offset of that queue.
struct MessagePlace {
  std::string broker = {};
  std::optional<std::int32_t> queue = {};
  std::optional<QueueOffset> offset = {};
};

struct Search {
  /// Empty: every topic that the user may read.
  std::string topic = {};
  /// One of the two. An id is the producer's, or the one that the broker gave.
  std::string id = {};
  std::string key = {};
  Paging paging = {};
  /// With an id, it picks among the message's copies.
  MessagePlace place = {};
};

/// One page of the matches, with those that wait for a timer or a transaction. The first page fails
/// with `not_found` if there is none.
Result<MessagePage> find_messages(Cluster& cluster, const Search& search);

/// A whole body, inflated: that of the oldest message with this id at this place. Without an id,
/// `place` must name a queue and an offset.
Result<std::string> read_whole_body(Cluster& cluster, const std::string& topic,
                                    const std::string& id, const MessagePlace& place);

/// A row for each group of its topic, with the message's state there. It needs Keel.
Result<Json> explain_message(Cluster& cluster, const Search& search);

}  // namespace keel::admin
