// Consumer groups.

#include <set>

#include "admin/group_changes.hpp"
#include "admin/groups.hpp"
#include "admin/reset.hpp"
#include "common/services/accounts.hpp"
#include "http/api/operation.hpp"
#include "http/api/retention.hpp"

namespace keel::http {
namespace {

constexpr RetentionArguments group_retention{"dead_letter_retention", "dead_letter_retention_size"};
constexpr Field lag_seconds_field{"lag_seconds", type::number.or_null(),
                                  "The age of the oldest unfinished message."};

const Shape group_row_shape{"GroupRow",
                            {{"group", type::text},
                             {"member_count", type::integer},
                             {"lag", type::integer},
                             lag_seconds_field,
                             {"dead_letters", type::integer.or_null()}}};

const Shape group_settings_shape{"GroupSettings",
                                 {{"broker", type::text},
                                  {"enabled", type::flag},
                                  {"broadcast", type::flag},
                                  {"fifo", type::flag},
                                  {"max_retries", type::integer},
                                  {"allocator", type::text.or_null()},
                                  {"start", type::text},
                                  {"filter", type::text.or_absent()},
                                  {"lite_parent", type::text.or_absent()},
                                  {"lite_model", type::text.or_absent()},
                                  {"dead_letter_retention", type::text.or_null()},
                                  {"dead_letter_retention_size", type::text.or_null()},
                                  {"dead_letter_retention_from", type::text}}};

const Shape group_member_shape{
    "GroupMember",
    {{"client_id", type::text},
     {"address", type::text},
     {"language", type::text},
     {"answers", type::flag.or_null(),
      "Whether the member answers the broker. Null if the member cannot be asked."}}};

const Shape subscription_shape{
    "Subscription", {{"topic", type::text}, {"filter_type", type::text}, {"filter", type::text}}};

const Shape group_queue_shape{
    "GroupQueue",
    {{"topic", type::text},
     {"broker", type::text},
     {"queue", type::integer},
     {"offset", type::integer, "The offset of the first unfinished message."},
     {"end", type::integer},
     {"lag", type::integer},
     lag_seconds_field,
     {"owners", type::text.array(), "The client ids of the members that read the queue."},
     {"silent_owners", type::text.array(), "The client ids of the owners that do not answer."}}};

const Shape group_retention_shape{
    "GroupRetention",
    {{"topic", type::text},
     {"broker", type::text},
     {"expired_unread", type::integer},
     {"last_expired_at", type::time.or_null()},
     {"held", type::integer, "The number of messages that are kept only for this consumer group."},
     {"held_until", type::time.or_null()}}};

const Shape group_shape{
    "Group",
    {{"group", type::text},
     {"lag", type::integer},
     lag_seconds_field,
     {"waiting_retries", type::integer},
     {"dead_letters", type::integer},
     {"expired_unread", type::integer},
     {"settings", type::rows(group_settings_shape)},
     {"subscriptions", type::rows(subscription_shape)},
     {"retention", type::rows(group_retention_shape)},
     {"members", type::rows(group_member_shape).or_absent(), "Absent if `brief` is true."},
     {"queues", type::rows(group_queue_shape).or_absent(), "Absent if `brief` is true."},
     {"member_count", type::integer.or_absent(), "Present only if `brief` is true."}}};

const Shape group_change_shape{"GroupChange",
                               {{"group", type::text}, {"brokers", type::broker_names}}};

const Shape reset_shape{
    "QueueReset",
    {{"topic", type::text},
     {"broker", type::text},
     {"queue", type::integer},
     {"from", type::integer},
     {"unsubscribed_from", type::integer.or_absent(),
      "Where the consumer group started, before the reset, in lite topics that it has never "
      "subscribed to. Present only if it reads lite topics."},
     {"to", type::integer},
     {"skipped", type::integer.or_null(),
      "The number of unfinished messages that the consumer group will not get."},
     {"repeated", type::integer.or_null(),
      "The number of finished messages that the consumer group will get again."}}};

Result<Json> get_group(Call& call) {
  return describe_group(call.cluster(), call.given.text("group"),
                        call.given.flag("brief") ? admin::Detail::brief : admin::Detail::full);
}

Result<Json> rows_of_group(Call& call, const char* member) {
  Result<Json> group =
      describe_group(call.cluster(), call.given.text("group"), admin::Detail::brief);
  if (!group) return group;
  return std::move(group->at(member));
}

Needs setting_group(const Arguments& given) {
  Needs all = needs::manage_group < verb::create | verb::update > (given);
  // A shorter retention deletes messages, and only the brokers know whether this one is shorter.
  if (group_retention.is_in(given) && !given.flag("only_new"))
    all.push_back(needs::manage_group<verb::remove>(given).front());
  return all;
}

Result<Json> post_set_group(Call& call) {
  const Arguments& given = call.given;
  const Result<admin::RetentionChange> retention = group_retention.read(given);
  if (!retention) return retention.error();
  return admin::set_group(call.cluster(), {.name = given.text("group"),
                                           .enabled = given.find<bool>("enabled"),
                                           .broadcast = given.find<bool>("broadcast"),
                                           .fifo = given.find<bool>("fifo"),
                                           .max_retries = given.find<std::int32_t>("max_retries"),
                                           .allocator = given.find<std::string>("allocator"),
                                           .start = given.find<std::string>("start"),
                                           .lite_parent = given.find<std::string>("lite_parent"),
                                           .lite_model = given.find<std::string>("lite_model"),
                                           .dead_letter_retention = *retention,
                                           .force = given.flag("force"),
                                           .only_new = given.flag("only_new")});
}

Result<Json> post_delete_group(Call& call) {
  return delete_group(call.cluster(), call.given.text("group"), call.given.flag("force"));
}

/// Only a user with RocketMQ's rules can lack this.
Need resetting_on(std::string_view topic) { return {Action::connect, topic, {}, verb::update}; }

Needs resetting(const Arguments& given) {
  Needs all = needs::manage_group<verb::update>(given);
  if (given.name("topic")) all.push_back(resetting_on(given.text("topic")));
  return all;
}

/// With no topic named, only a dry run can tell which topics the caller needs rights on.
Status authorize_all_topics(Call& call, admin::Reset reset) {
  reset.is_dry_run = true;
  const Result<Json> rows = reset_group(call.cluster(), reset);
  if (!rows) return rows.error();
  std::set<std::string> topics;
  for (const Json& row : *rows) topics.insert(row.at("topic").get<std::string>());
  for (const std::string& topic : topics) {
    if (Status allowed = call.node.guard.authorize(call.caller, resetting_on(topic)); !allowed)
      return allowed;
  }
  return {};
}

Result<Json> post_reset(Call& call) {
  const admin::Reset reset{call.given.text("group"), call.given.text("topic"),
                           call.given.start("to"), call.given.flag("dry_run")};
  if (reset.topic.empty() && call.node.guard.has_users()) {
    if (const Status allowed = authorize_all_topics(call, reset); !allowed) return allowed.error();
  }
  return reset_group(call.cluster(), reset);
}

}  // namespace

std::vector<Operation> group_operations() {
  return {
      {.method = "GET",
       .path = "/api/groups",
       .summary = "Lists the consumer groups that the caller may observe.",
       .answer = type::rows(group_row_shape),
       .is_table = true,
       .rows_name = "group",
       .is_large = always_large,
       .needs = needs::nothing,
       .run = [](Call& call) { return list_groups(call.cluster(), /*with_system=*/false); }},
      {.method = "GET",
       .path = "/api/groups",
       .when_given = "group",
       .summary = "Gives that consumer group's settings, members and queues.",
       .parameters = {takes::group, takes::flag("brief",
                                                "Leave out the consumer group's members and "
                                                "queues. The request then contacts no member.")},
       .answer = type::object(group_shape),
       .needs = needs::observe_group,
       .run = get_group},
      {.method = "GET",
       .path = "/api/groups/queues",
       .summary = "Lists the queues that a consumer group reads, with their owners and lag.",
       .parameters = {takes::group},
       .answer = type::rows(group_queue_shape),
       .is_table = true,
       .needs = needs::observe_group,
       .run =
           [](Call& call) { return list_group_queues(call.cluster(), call.given.text("group")); }},
      {.method = "GET",
       .path = "/api/groups/members",
       .summary = "Lists a consumer group's members, and whether each answers within 500 ms.",
       .parameters = {takes::group},
       .answer = type::rows(group_member_shape),
       .is_table = true,
       .needs = needs::observe_group,
       .run =
           [](Call& call) { return list_group_members(call.cluster(), call.given.text("group")); }},
      {.method = "GET",
       .path = "/api/groups/subscriptions",
       .summary = "Lists the topics and filters that a consumer group's members subscribe to.",
       .parameters = {takes::group},
       .answer = type::rows(subscription_shape),
       .is_table = true,
       .needs = needs::observe_group,
       .run = [](Call& call) { return rows_of_group(call, "subscriptions"); }},
      {.method = "GET",
       .path = "/api/groups/retention",
       .summary = "Shows what retention has deleted before a consumer group finished it, and what "
                  "retention keeps for that consumer group.",
       .parameters = {takes::group},
       .answer = type::rows(group_retention_shape),
       .is_table = true,
       .needs = needs::observe_group,
       .run = [](Call& call) { return rows_of_group(call, "retention"); }},
      {.method = "POST",
       .path = "/api/groups/set",
       .summary =
           "Creates or changes a consumer group. A setting that you leave out keeps its value.",
       .parameters =
           {takes::group, takes::flag("enabled", "Whether the consumer group may consume."),
            takes::flag("broadcast", "Whether the consumer group's members may use broadcasting."),
            takes::flag("fifo",
                        "Whether gRPC consumers get the messages of each message group in order."),
            takes::integer("max_retries", 0, admin::most_retries,
                           "How many times a message is retried before it becomes a dead letter."),
            takes::text("allocator",
                        "The allocator plugin that shares the queues among the members. An empty "
                        "text removes this setting.")
                .or_empty(),
            takes::choice(
                "start", admin::start_words,
                "Where the consumer group starts on a topic that it has not read before."),
            takes::text("lite_parent",
                        "The topic whose lite topics the consumer group reads. An empty text makes "
                        "it an ordinary consumer group.")
                .or_empty(),
            takes::choice("lite_model", admin::lite_model_words,
                          "Which member gets a lite topic's messages."),
            group_retention.time_parameter(), group_retention.size_parameter(),
            takes::flag("force",
                        "Shorten the retention of dead letters even if that deletes some of them."),
            takes::flag("only_new", "Fail if the consumer group already exists.")},
       .answer = type::object(group_change_shape),
       .takes_new_name = true,
       .needs = setting_group,
       .run = post_set_group},
      {.method = "POST",
       .path = "/api/groups/delete",
       .summary = "Deletes a consumer group, with its offsets, retries and dead letters.",
       .parameters =
           {takes::group,
            takes::flag(
                "force",
                "Delete the consumer group even if it has members, retries or dead letters.")},
       .answer = type::object(group_change_shape),
       .needs = needs::manage_group<verb::remove>,
       .run = post_delete_group},
      {.method = "POST",
       .path = "/api/reset",
       .summary = "Moves a consumer group's offsets, whether or not its members are running.",
       .parameters =
           {takes::group,
            takes::text("topic",
                        "Move the offsets of only this topic. Default: all topics that the "
                        "consumer group reads."),
            takes::start(
                "to",
                "Where to move the offsets: `first`, `last`, or a time in milliseconds since 1970.")
                .required(),
            takes::flag("dry_run", "Only show what would change.")},
       .answer = type::rows(reset_shape),
       .needs = resetting,
       .run = post_reset},
  };
}

}  // namespace keel::http
