// The numbers of the Remoting protocol. Requests and responses are separate number spaces.
#pragma once

#include <cstdint>
#include <string_view>

namespace keel::remoting {

enum class RequestCode : std::int32_t {
  // Producing.
  send = 10,
  end_transaction = 37,
  send_v2 = 310,
  send_batch = 320,
  send_reply = 324,
  send_reply_v2 = 325,
  recall = 370,

  // Membership and offsets.
  query_offset = 14,
  commit_offset = 15,
  search_offset = 29,
  max_offset = 30,
  min_offset = 31,
  earliest_store_time = 32,
  heartbeat = 34,
  unregister_client = 35,
  consumer_list = 38,
  lock_queues = 41,
  unlock_queues = 42,
  check_client_config = 46,

  // Consuming.
  pull = 11,
  find_by_key = 12,
  find_by_id = 33,
  send_back = 36,
  lite_pull = 361,
  query_assignment = 400,
  set_request_mode = 401,
  pop = 200050,
  ack = 200051,
  peek = 200052,
  change_invisible_time = 200053,
  notification = 200054,
  batch_ack = 200151,

  // From the broker to a client.
  check_transaction = 39,
  members_changed = 40,
  reset_client_offset = 220,
  consumer_running_info = 307,
  consume_directly = 309,
  push_reply = 326,
  unsubscribe_lite = 200073,

  // The name server.
  put_kv = 100,
  get_kv = 101,
  delete_kv = 102,
  register_broker = 103,
  unregister_broker = 104,
  route = 105,
  cluster_info = 106,
  wipe_write_permission = 205,
  all_topics = 206,
  delete_topic_route = 216,
  register_topic = 217,
  list_kv = 219,
  topics_of_cluster = 224,
  system_topics = 304,
  query_data_version = 322,
  add_write_permission = 327,
  broker_members = 901,
  broker_heartbeat = 904,

  // Administration of a broker.
  update_topic = 17,
  update_topics = 18,
  all_topic_configs = 21,
  update_broker_config = 25,
  broker_config = 26,
  runtime_info = 28,
  update_group = 200,
  all_group_configs = 201,
  topic_stats = 202,
  consumer_connections = 203,
  producer_connections = 204,
  delete_group = 207,
  consume_stats = 208,
  delete_topic = 215,
  reset_offset = 222,
  update_groups = 225,
  groups_of_topic = 300,
  broker_system_topics = 305,
  traffic_stats = 315,
  all_consume_stats = 317,
  all_producers = 328,
  topics_of_group = 343,
  topic_config = 351,
  group_config = 352,
  lite_overview = 200074,
  lite_parent = 200075,
  lite_topic = 200076,
  lite_member = 200077,
  lite_group = 200078,
  dispatch_lite = 200079,

  // The users in the log, and their rules.
  create_user = 3001,
  update_user = 3002,
  delete_user = 3003,
  get_user = 3004,
  list_users = 3005,
  create_acl = 3006,
  update_acl = 3007,
  delete_acl = 3008,
  get_acl = 3009,
  list_acls = 3010,

  // Keel's own.
  keel_plugins = 555001,
  keel_advance_clock = 555002,
  keel_reset = 555003,
  keel_inject_faults = 555004,
  keel_explain = 555005,
  keel_retention = 555010,
  keel_subscribe = 555020,
  keel_redrive = 555021,
  keel_redriven = 555022,
  keel_dead_letter = 555023,
  keel_list_member = 555024,
  keel_change_lite = 555025,
  keel_copy_accounts = 555030,
  keel_proxy_for = 555031,
  keel_list_timers = 555040,
  keel_cancel_timer = 555041,
  keel_list_transactions = 555042,
  keel_commit_transaction = 555043,
  keel_roll_back_transaction = 555044,
  keel_purge_topic = 555045,
  keel_backlog = 555046,
  keel_put_user = 555060,
  keel_cluster_view = 555032,
  keel_transfer = 555033,
  keel_forget = 555034,
  keel_certificates = 555070,
  keel_archive_state = 555080,
  keel_adopt_archive = 555081,
};

enum class ResponseCode : std::int32_t {
  success = 0,
  system_error = 1,
  busy = 2,
  unknown_request = 3,
  flush_timeout = 10,
  no_replica = 11,
  replica_timeout = 12,
  illegal_message = 13,
  unavailable = 14,
  no_permission = 16,
  no_such_topic = 17,
  pull_nothing_new = 19,
  pull_retry_now = 20,
  pull_offset_moved = 21,
  not_found = 22,
  subscription_unparsable = 23,
  no_subscription = 24,
  stale_subscription = 25,
  no_such_group = 26,
  invalid_parameter = 29,
  consumer_offline = 206,
  client_timeout = 207,
  no_such_message = 208,
  too_many_polls = 209,
  poll_timeout = 210,
  flow_control = 215,
  illegal_operation = 604,
  go_away = 1500,
  over_lite_quota = 2018,
  // Keel's own, which only its proxies get.
  keel_not_a_lite_group = 5550,
  keel_other_parent_topic = 5551,
};

enum class Language : std::uint8_t {
  java,
  cpp,
  dotnet,
  python,
  delphi,
  erlang,
  ruby,
  other,
  http,
  go,
  php,
  oms,
  rust,
  node_js,
};

/// As a JSON header spells it: "JAVA". Both functions read an unknown language as `other`.
std::string_view language_name(Language language);
Language language_named(std::string_view name);

/// RocketMQ 5.3.3's ordinal. Java refuses SQL92 pulls from a broker that reports less than 232.
inline constexpr std::int32_t protocol_version = 479;
inline constexpr std::string_view protocol_version_name = "V5_3_3";

}  // namespace keel::remoting
