// Topics and their lite topics.

#include "admin/topics.hpp"
#include "admin/lite_topics.hpp"
#include "admin/topic_changes.hpp"
#include "common/limits.hpp"
#include "common/services/accounts.hpp"
#include "http/api/operation.hpp"
#include "http/api/retention.hpp"

namespace keel::http {
namespace {

constexpr RetentionArguments topic_retention{"retention", "retention_size"};

const Shape topic_row_shape{
    "TopicRow",
    {{"topic", type::text},
     {"queue_count", type::integer},
     {"message_type", type::text.or_null()},
     {"brokers", type::broker_names},
     {"retention", type::text.or_null(),
      "How long messages are kept. The value is `differs` if the broker groups disagree."},
     {"retention_size", type::text.or_null()},
     {"retention_from", type::text.unsearched(), "Where the retention is set."},
     {"messages", type::integer.or_null(), "The number of messages that the topic holds."},
     {"group_count", type::integer.or_null()}}};

const Shape topic_settings_shape{"TopicSettings",
                                 {{"broker", type::text},
                                  {"address", type::text},
                                  {"read_queues", type::integer},
                                  {"write_queues", type::integer},
                                  {"access", type::text},
                                  {"message_type", type::text.or_null()},
                                  {"retention", type::text.or_null()},
                                  {"retention_size", type::text.or_null()},
                                  {"retention_from", type::text}}};

const Shape topic_queue_shape{"TopicQueue",
                              {{"broker", type::text},
                               {"queue", type::integer},
                               {"start", type::integer, "The first offset that the queue holds."},
                               {"end", type::integer, "The offset of the next message."},
                               {"last_stored_at", type::time.or_null()}}};

const Shape topic_group_shape{"TopicGroup",
                              {{"group", type::text},
                               {"lag", type::integer.or_null()},
                               {"lag_seconds", type::number.or_null()}}};

const Shape topic_shape{
    "Topic",
    {{"topic", type::text},
     {"messages", type::integer},
     {"timers", type::integer.or_null()},
     {"transactions", type::integer.or_null()},
     {"ordered", type::flag},
     {"settings", type::rows(topic_settings_shape)},
     {"queues", type::rows(topic_queue_shape).or_absent(), "Absent if `brief` is true."},
     {"groups", type::rows(topic_group_shape).or_absent(), "Absent if `brief` is true."},
     {"queue_count", type::integer.or_absent(), "Present only if `brief` is true."},
     {"group_count", type::integer.or_null().or_absent(), "Present only if `brief` is true."},
     {"unread", type::integer.or_null().or_absent(),
      "The lag of the slowest consumer group. Present only if `brief` is true."},
     {"retries", type::integer.or_absent(),
      "The number of messages that the topic's consumer groups have yet to retry. It includes "
      "their retries of other topics."}}};

const Shape lite_topic_shape{"LiteTopic",
                             {{"lite_topic", type::text},
                              {"broker", type::text},
                              {"messages", type::integer},
                              {"start", type::integer},
                              {"end", type::integer},
                              {"last_stored_at", type::time.or_null()}}};

const Shape topic_change_shape{
    "TopicChange",
    {{"topic", type::text},
     {"brokers", type::broker_names, "The broker groups that were changed."},
     {"unread_removed", type::integer.or_absent(),
      "The number of unread messages in the queues that were removed."}}};

const Shape purge_shape{"Purge",
                        {{"topic", type::text},
                         {"messages", type::integer},
                         {"timers", type::integer},
                         {"transactions", type::integer},
                         {"brokers", type::broker_names}}};

constexpr Parameter only_broker =
    takes::text("broker", "Make the change only on this broker group.");

std::vector<Parameter> topic_change_parameters(const Parameter& own) {
  return {takes::topic,
          takes::integer("queues", 1, max_queues_per_topic,
                         "The number of queues on each broker group. Default for a new topic: 8."),
          takes::integer("write_queues", 1, max_queues_per_topic,
                         "How many of the queues producers send to."),
          takes::choice("message_type", admin::message_type_words,
                        "The type of message that the topic accepts."),
          takes::choice("access", admin::access_words,
                        "Whether clients may read the topic, write to it, both or neither."),
          topic_retention.time_parameter(),
          topic_retention.size_parameter(),
          only_broker,
          own};
}

Result<Json> get_topic(Call& call) {
  const bool is_brief = call.given.flag("brief");
  Result<Json> topic = describe_topic(call.cluster(), call.given.text("topic"),
                                      is_brief ? admin::Detail::brief : admin::Detail::full);
  if (topic && !is_brief) call.keep_observable(topic->at("groups"), "group");
  if (!topic || !call.given.flag("retries")) return topic;
  const Result<std::int64_t> retries =
      count_retries_of_readers(call.cluster(), call.given.text("topic"));
  if (!retries) return retries.error();
  (*topic)["retries"] = *retries;
  return topic;
}

Result<Json> get_lite_topics(Call& call) {
  admin::LiteTopicList list{.parent = call.given.text("topic"),
                            .prefix = call.given.text("filter"),
                            .is_descending = call.given.text("order") == "descending",
                            .after = call.given.text("after")};
  list.count = call.given.find<std::size_t>("count").value_or(list.count);
  Result<admin::LiteTopicPage> page = list_lite_topics(call.cluster(), list);
  if (!page) return page.error();
  call.set(header::next, page->next);
  return std::move(page->rows);
}

Result<admin::TopicChange> read_topic_change(const Arguments& given) {
  const Result<admin::RetentionChange> retention = topic_retention.read(given);
  if (!retention) return retention.error();
  admin::TopicChange change{.name = given.text("topic"),
                            .broker = given.text("broker"),
                            .queues = given.find<std::int32_t>("queues"),
                            .write_queues = given.find<std::int32_t>("write_queues"),
                            .type = given.text("message_type"),
                            .retention = *retention,
                            .force = given.flag("force"),
                            .only_new = given.flag("only_new")};
  if (given.has("access")) change.permissions = *admin::parse_access(given.text("access"));
  return change;
}

Result<Json> post_create_topic(Call& call) {
  const Result<admin::TopicChange> change = read_topic_change(call.given);
  return change ? create_topic(call.cluster(), *change) : change.error();
}

Needs updating_topic(const Arguments& given) {
  Needs all = needs::manage_topic<verb::create>(given);
  // A shorter retention deletes messages, and only the brokers know whether this one is shorter.
  if (topic_retention.is_in(given)) all.push_back(needs::manage_topic<verb::remove>(given).front());
  return all;
}

Result<Json> post_update_topic(Call& call) {
  const Result<admin::TopicChange> change = read_topic_change(call.given);
  if (!change) return change.error();
  if (!change->has_settings()) return Error{Cause::invalid_argument, "give a setting to change."};
  return update_topic(call.cluster(), *change);
}

Result<Json> post_purge(Call& call) {
  return purge_topic(call.cluster(), call.given.text("topic"), call.given.text("broker"));
}

}  // namespace

std::vector<Operation> topic_operations() {
  return {
      {.method = "GET",
       .path = "/api/topics",
       .summary = "Lists the topics that the caller may observe.",
       .parameters = {takes::flag("system", "Also list retry, dead-letter and system topics.")},
       .answer = type::rows(topic_row_shape),
       .is_table = true,
       .rows_name = "topic",
       .is_large = always_large,
       .needs = needs::nothing,
       .run = [](Call& call) { return list_topics(call.cluster(), call.given.flag("system")); }},
      {.method = "GET",
       .path = "/api/topics",
       .when_given = "topic",
       .summary = "Gives that topic's settings, queues and consumer groups.",
       .parameters = {takes::topic,
                      takes::flag(
                          "brief",
                          "Count the topic's queues and consumer groups instead of listing them."),
                      takes::flag("retries",
                                  "Also count the retries of the topic's consumer groups.")},
       .answer = type::object(topic_shape),
       .needs = needs::observe_topic,
       .run = get_topic},
      {.method = "GET",
       .path = "/api/topics/queues",
       .summary = "Lists a topic's queues.",
       .parameters = {takes::topic},
       .answer = type::rows(topic_queue_shape),
       .is_table = true,
       .needs = needs::observe_topic,
       .run =
           [](Call& call) { return list_topic_queues(call.cluster(), call.given.text("topic")); }},
      {.method = "GET",
       .path = "/api/topics/groups",
       .summary = "Lists the consumer groups that read a topic, with their lag on that topic.",
       .parameters = {takes::topic},
       .answer = type::rows(topic_group_shape),
       .is_table = true,
       .rows_name = "group",
       .needs = needs::observe_topic,
       .run =
           [](Call& call) { return list_topic_groups(call.cluster(), call.given.text("topic")); }},
      {.method = "GET",
       .path = "/api/lite-topics",
       .summary = "Gives one page of a parent topic's lite topics, sorted by name.",
       .parameters = {takes::topic,
                      takes::text("filter",
                                  "Give only the lite topics whose names start with this text."),
                      takes::choice("order", "ascending|descending",
                                    "The order of the rows. Default: `ascending`."),
                      takes::integer("count", 1, admin::LiteTopicList::max_count,
                                     "The maximum number of rows to give. Default: 100."),
                      takes::after},
       .answer = type::rows(lite_topic_shape),
       .headers = {header::next},
       .needs = needs::observe_topic,
       .run = get_lite_topics},
      {.method = "POST",
       .path = "/api/topics/create",
       .summary = "Creates a topic on the broker groups that lack it.",
       .parameters = topic_change_parameters(
           takes::flag("only_new", "Fail if any broker group already has the topic.")),
       .answer = type::object(topic_change_shape),
       .takes_new_name = true,
       .needs = needs::manage_topic<verb::create>,
       .run = post_create_topic},
      {.method = "POST",
       .path = "/api/topics/update",
       .summary = "Changes a topic. A setting that you leave out keeps its value.",
       .parameters = topic_change_parameters(takes::flag(
           "force", "Remove queues or shorten the retention even if that loses messages.")),
       .answer = type::object(topic_change_shape),
       .needs = updating_topic,
       .run = post_update_topic},
      {.method = "POST",
       .path = "/api/purge",
       .summary = "Removes a topic's messages, timers and open transactions, and keeps the topic.",
       .parameters = {takes::topic, only_broker},
       .answer = type::object(purge_shape),
       .needs = needs::manage_topic<verb::remove>,
       .run = post_purge},
      {.method = "POST",
       .path = "/api/topics/delete",
       .summary = "Deletes a topic, with its messages and its consumer groups' offsets.",
       .parameters = {takes::topic},
       .answer = type::object(topic_change_shape),
       .needs = needs::manage_topic<verb::remove>,
       .run = [](Call& call) { return delete_topic(call.cluster(), call.given.text("topic")); }},
  };
}

}  // namespace keel::http
