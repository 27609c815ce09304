// What operators ask of a broker. remoting/description.hpp says how to read these structs.
#pragma once

#include <keel/names.hpp>
#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

struct UpdateTopic {
  static constexpr RequestCode code = RequestCode::update_topic;

  std::string_view topic = {};
  std::int32_t read_queues = 0;
  std::int32_t write_queues = 0;
  std::int32_t permissions = 0;
  bool is_ordered = false;
  /// Edits such as "+key=value,-key".
  std::string_view attributes = {};
  /// Keel's own, for a proxy that creates a topic.
  bool only_if_absent = false;

  void fields(auto visit) {
    visit.required("topic", topic);
    visit.write_only("defaultTopic", auto_create_model);
    visit.required("readQueueNums", read_queues);
    visit.required("writeQueueNums", write_queues);
    visit.required("perm", permissions);
    visit.write_only("topicFilterType", "SINGLE_TAG");
    visit.optional("order", is_ordered);
    visit.if_set("attributes", attributes);
    visit.if_set("onlyIfAbsent", only_if_absent);
  }
};

struct GetTopicConfig {
  static constexpr RequestCode code = RequestCode::topic_config;

  std::string_view topic = {};
  /// Asks Apache's brokers for a static topic's logical queues too.
  bool is_logical = false;

  void fields(auto visit) {
    visit.required("topic", topic);
    visit.write_only_if_set("lo", is_logical);
  }
};

struct GetGroupConfig {
  static constexpr RequestCode code = RequestCode::group_config;

  std::string_view group = {};

  void fields(auto visit) { visit.required("group", group); }
};

}  // namespace keel::remoting::requests
