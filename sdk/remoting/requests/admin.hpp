// The requests of operators and their tools. The JSON bodies of most replies are read as documents.
#pragma once

#include <keel/names.hpp>

#include "common/limits.hpp"
#include "remoting/requests/consuming.hpp"

namespace keel::remoting::requests {

using DeleteTopic = OneName<RequestCode::delete_topic, "topic">;
using TopicStats = OneName<RequestCode::topic_stats, "topic">;
using GroupsOfTopic = OneName<RequestCode::groups_of_topic, "topic">;
using GetGroupConfig = OneName<RequestCode::group_config, "group">;
using ConsumerConnections = OneName<RequestCode::consumer_connections, "consumerGroup">;
using ProducerConnections = OneName<RequestCode::producer_connections, "producerGroup">;

struct UpdateTopic {
  static constexpr RequestCode code = RequestCode::update_topic;
  Required<"topic"> topic;
  Required<"readQueueNums", std::int32_t> read_queues;
  Required<"writeQueueNums", std::int32_t> write_queues;
  Required<"perm", std::int32_t> permissions;
  Optional<"order", bool> is_ordered;
  IfSet<"attributes"> attributes;              ///< Edits such as "+key=value,-key".
  IfSet<"onlyIfAbsent", bool> only_if_absent;  ///< Keel's own, for a proxy that creates a topic.
  /// Keel's own: sets `strict_type_attribute`, which Apache's brokers would refuse by name.
  IfSet<"keelStrictType", bool> has_strict_type;
  WriteOnly<"defaultTopic"> model_topic = auto_create_model;
  WriteOnly<"topicFilterType"> filter_type = "SINGLE_TAG";
};

struct GetTopicConfig {
  static constexpr RequestCode code = RequestCode::topic_config;
  Required<"topic"> topic;
  WriteOnlyIfSet<"lo", bool> is_logical;
};

/// Asks for one page of all topics or all consumer groups, or without `first`, for the whole list.
template <RequestCode given_code, FieldName first_name, FieldName count_name, FieldName total_name,
          FieldName table_name>
struct ListPage {
  static constexpr RequestCode code = given_code;
  static constexpr std::string_view table = table_name.view();  ///< Its name in the reply's body.
  IfSet<first_name, std::optional<std::size_t>> first;
  Optional<count_name, std::size_t> count = max_page_entries;

  struct Reply {
    WriteOnly<total_name, std::size_t> total;
    std::string_view body;
  };
};
using ListTopics = ListPage<RequestCode::all_topic_configs, "topicSeq", "maxTopicNum",
                            "totalTopicNum", "topicConfigTable">;
using ListGroups = ListPage<RequestCode::all_group_configs, "groupSeq", "maxGroupNum",
                            "totalGroupNum", "subscriptionGroupTable">;

struct DeleteGroup {
  static constexpr RequestCode code = RequestCode::delete_group;
  Required<"groupName"> group;
  WriteOnly<"cleanOffset", bool> deletes_offsets = true;  ///< Keel always deletes them.
};

/// A number that is -1 is not given.
struct ResetOffset {
  static constexpr RequestCode code = RequestCode::reset_offset;
  Required<"group"> group;
  Required<"topic"> topic;
  Optional<"timestamp", TimeMs> time = -1;
  Optional<"queueId", std::int32_t> queue_id = -1;
  IfSet<"offset", std::optional<QueueOffset>> offset;
  Optional<"isForce", bool> may_skip = true;
};

struct ConsumeStats {
  static constexpr RequestCode code = RequestCode::consume_stats;
  Required<"consumerGroup"> group;
  IfSet<"topic"> topic;
};

/// The broker passes it on to that member of the consumer group.
struct AskMember {
  static constexpr RequestCode code = RequestCode::consumer_running_info;
  Required<"consumerGroup"> group;
  Required<"clientId"> client_id;
  WriteOnly<"jstackEnable", bool> wants_stacks;
};

struct RuntimeInfo {
  static constexpr RequestCode code = RequestCode::runtime_info;
  IfSet<"keelBrief", bool> is_brief;  ///< Keel's own: leave out what takes a read from every queue.
};

struct FindByKey {
  static constexpr RequestCode code = RequestCode::find_by_key;
  Required<"topic"> topic;
  Required<"key"> key;
  Optional<"_UNIQUE_KEY_QUERY", bool> is_unique_key;
  Required<"beginTimestamp", TimeMs> earliest;
  Required<"endTimestamp", TimeMs> latest;
  Required<"maxNum", std::int32_t> max_messages;
  IfSet<"indexType"> index_type;
  IfSet<"lastKey"> last_key;
};

struct FindById {
  static constexpr RequestCode code = RequestCode::find_by_id;
  Required<"offset", Position> position;
};

// The rest are Keel's own. An explanation is asked for by a message's id, or else by its offset.

struct ExplainById {
  static constexpr RequestCode code = RequestCode::keel_explain;
  Optional<"id"> id;
  Optional<"topic"> topic;
};

struct ExplainByOffset {
  static constexpr RequestCode code = RequestCode::keel_explain;
  Required<"consumerGroup"> group;
  QueueFields queue;
  Required<"queueOffset", QueueOffset> offset;
};

struct RetentionReports {
  static constexpr RequestCode code = RequestCode::keel_retention;
  Optional<"consumerGroup"> group;
};

struct AdvanceClock {
  static constexpr RequestCode code = RequestCode::keel_advance_clock;
  Required<"millis", TimeMs> time_ms;
  /// In place of the time. The answer is "busy" until the broker is idle.
  IfSet<"step", bool> takes_a_step;
};

struct InjectFaults {
  static constexpr RequestCode code = RequestCode::keel_inject_faults;
  Optional<"sendErrors", std::int32_t> send_errors;
  Optional<"fullDisk", std::int32_t> full_disk;
  Optional<"readErrors", std::int32_t> read_errors;
  Optional<"sendDelay", std::int32_t> send_delay_ms;
  Optional<"readDelay", std::int32_t> read_delay_ms;
  Optional<"syncErrors", std::int32_t> sync_errors;
  Optional<"lostAnswers", std::int32_t> lost_answers;
  IfSet<"topic"> topic;
  Optional<"nth", std::int32_t> nth;
};

}  // namespace keel::remoting::requests
