// A proxy's changes to lite subscriptions, and operators' questions about lite topics.

#include <keel/services/lite_topics.hpp>

#include "handlers/common.hpp"
#include "remoting/requests/lite.hpp"
#include "remoting/requests/summaries.hpp"

namespace keel::remoting {
namespace {

Status change_lite(Call& call, const requests::ChangeLite& request) {
  const auto action = static_cast<unsigned>(request.action);
  const auto seek_to = static_cast<unsigned>(request.seek_to);
  if (action > static_cast<unsigned>(LiteChange::Action::remove_all) ||
      seek_to > static_cast<unsigned>(LiteSeek::To::time)) {
    return Error{Cause::invalid_argument,
                 "the action or the seek is unknown. Upgrade this broker."};
  }
  LiteChange change{static_cast<LiteChange::Action>(action),
                    std::string{request.group},
                    std::string{request.parent},
                    std::string{request.client_id},
                    {request.names.begin(), request.names.end()},
                    {static_cast<LiteSeek::To>(seek_to), request.seek_value}};
  call.broker().lite_topics.change(call.caller(), std::move(change),
                                   call.acknowledge_later(Ordering::none));
  return {};
}

/// RocketMQ has one code for a topic or a group of the wrong kind.
Error as_tools_expect(Error error) {
  if (error.cause == Cause::not_a_lite_group || error.cause == Cause::other_parent_topic) {
    error.cause = Cause::invalid_argument;
  }
  return error;
}

/// Makes the callback that answers with the object whose members `write(json, value)` adds.
auto answer_with(const Call& call, auto write) {
  return call.on_outcome(
      [write = std::move(write)](const Responder& to, const auto& result) -> Status {
        if (!result) return as_tools_expect(result.error());
        return reply_with_object(to, [&](JsonWriter& json) { write(json, *result); });
      });
}

/// Apache's tools read these as 32-bit numbers, and -1 as none.
std::int64_t as_int(std::int64_t number) { return std::min<std::int64_t>(number, INT32_MAX); }
std::int64_t or_none(std::int64_t number) { return number == 0 ? -1 : number; }

void write_names(JsonWriter& json, std::span<const std::string> names) {
  json.begin_array();
  for (const std::string& name : names) json.value(name);
  json.end_array();
}

Status lite_overview(Call& call) {
  const auto write = [](JsonWriter& json, const LiteOverview& all) {
    json.member("storeType", "default")
        .member("maxLmqNum", as_int(all.max_lite_topics))
        .member("currentLmqNum", all.lite_topics)
        .member("liteSubscriptionCount", all.subscriptions)
        .member("orderInfoCount", all.leases)
        .member("cqTableSize", all.lite_topics)
        .member("offsetTableSize", all.offsets)
        .member("eventMapSize", 0);
    json.key("topicMeta").begin_object();
    for (const LiteParent& parent : all.parents)
      json.member(parent.topic, or_none(parent.expiration_minutes));
    json.end_object().key("groupMeta").begin_object();
    for (const LiteParent& parent : all.parents) {
      if (!parent.groups.empty()) write_names(json.key(parent.topic), parent.groups);
    }
    json.end_object();
  };
  call.broker().lite_topics.overview(call.caller(), {}, answer_with(call, write));
  return {};
}

Status lite_parent(Call& call, const requests::LiteParent& request) {
  if (request.name.empty())
    return Error{Cause::no_such_topic, "the topic's name is empty. Give one."};
  const auto write = [](JsonWriter& json, const LiteOverview& all) {
    json.member("lmqNum", all.lite_topics);
    for (const LiteParent& parent : all.parents) {
      json.member("topic", parent.topic).member("ttl", or_none(parent.expiration_minutes));
      write_names(json.member("liteTopicCount", parent.lite_topics).key("groups"), parent.groups);
    }
  };
  call.broker().lite_topics.overview(call.caller(), request.name, answer_with(call, write));
  return {};
}

Status lite_topic(Call& call, const requests::LiteTopic& request) {
  const auto write = [parent = std::string{request.parent}, name = std::string{request.name}](
                         JsonWriter& json, const LiteTopicStats& stats) {
    json.member("parentTopic", parent).member("liteTopic", name);
    json.member("shardingToBroker", stats.bounds.end > 0).key("subscriber").begin_array();
    for (const auto& [group, client_id] : stats.subscribers) {
      json.begin_object().member("clientId", client_id).member("group", group).end_object();
    }
    json.end_array().key("topicOffset").begin_object();
    json.member("minOffset", stats.bounds.start).member("maxOffset", stats.bounds.end);
    json.member("lastUpdateTimestamp", stats.last_stored).end_object();
  };
  call.broker().lite_topics.stats(call.caller(), request.parent, request.name,
                                  answer_with(call, write));
  return {};
}

Status lite_member(Call& call, const requests::LiteMember& request) {
  const auto write = [parent = std::string{request.parent}, group = std::string{request.group},
                      id = std::string{request.client_id},
                      most = std::max<std::int32_t>(request.max_names, 0)](
                         JsonWriter& json, const LiteMember& member) {
    json.member("parentTopic", parent).member("group", group).member("clientId", id);
    json.member("lastAccessTime", or_none(member.last_heard)).member("lastConsumeTime", 0);
    json.member("liteTopicCount", or_none(std::ssize(member.names)));
    if (member.names.empty()) return;
    std::vector<std::string> queues;
    for (const std::string& name : member.names) {
      if (std::ssize(queues) < most) queues.push_back(fmt::format("%LMQ%${}${}", parent, name));
    }
    write_names(json.key("liteTopicSet"), queues);
  };
  call.broker().lite_topics.member(call.caller(), request.group, request.client_id,
                                   answer_with(call, write));
  return {};
}

void write_ranking(JsonWriter& json, std::span<const LiteLag> ranking) {
  json.begin_array();
  for (const LiteLag& one : ranking) {
    json.begin_object().member("liteTopic", one.name).member("lagCount", one.lag);
    json.member("earliestUnconsumedTimestamp", or_none(one.oldest_unfinished)).end_object();
  }
  json.end_array();
}

Status lite_group(Call& call, const requests::LiteGroup& request) {
  const auto write = [group = std::string{request.group}, name = std::string{request.name}](
                         JsonWriter& json, const LiteGroupLag& all) {
    const TimeMs oldest = all.oldest.empty() ? 0 : all.oldest.front().oldest_unfinished;
    json.member("group", group)
        .member("parentTopic", all.parent)
        .member("totalLagCount", all.total);
    json.member("earliestUnconsumedTimestamp", or_none(oldest));
    if (name.empty()) {
      write_ranking(json.key("lagCountTopK"), all.largest);
      return write_ranking(json.key("lagTimestampTopK"), all.oldest);
    }
    json.member("liteTopic", name);
    for (const LiteLag& one : all.largest) {
      json.key("liteTopicOffsetWrapper").begin_object().member("brokerOffset", one.end);
      json.member("consumerOffset", one.unfinished).member("pullOffset", one.unfinished);
      json.member("lastTimestamp", one.last_finished).end_object();
    }
  };
  call.broker().lite_topics.lag(call.caller(), request.group, request.name, request.count,
                                answer_with(call, write));
  return {};
}

// Keel loses no wake-up that this could make up for, so it only checks the group.
Status dispatch_lite(Call& call, const requests::DispatchLite& request) {
  const auto answer = [](const Responder& to, const Result<LiteMember>& found) -> Status {
    if (found) return to.acknowledge();
    return as_tools_expect(found.error());
  };
  call.broker().lite_topics.member(call.caller(), request.name, {}, call.on_outcome(answer));
  return {};
}

Status list_lite_topics(Call& call, const requests::ListLiteTopics& request) {
  const auto answer = [](const Responder& to,
                         const Result<std::vector<ListedLiteTopic>>& listed) -> Status {
    if (!listed) return as_tools_expect(listed.error());
    requests::ListLiteTopics::Reply reply;
    reply.entries.reserve(listed->size());
    for (const ListedLiteTopic& one : *listed)
      reply.entries.push_back({one.name, one.bounds.start, one.bounds.end, one.last_stored});
    return reply_with_json(to, reply);
  };
  call.broker().lite_topics.list(call.caller(),
                                 {std::string{request.parent}, std::string{request.prefix},
                                  std::string{request.from}, request.is_descending, request.count},
                                 call.on_outcome(answer));
  return {};
}

}  // namespace

void add_lite_handlers(Dispatcher& dispatcher) {
  dispatcher.on<change_lite>();
  dispatcher.on(RequestCode::lite_overview, lite_overview);
  dispatcher.on<lite_parent>();
  dispatcher.on<lite_topic>();
  dispatcher.on<lite_member>();
  dispatcher.on<lite_group>();
  dispatcher.on<dispatch_lite>();
  dispatcher.on<list_lite_topics>();
}

}  // namespace keel::remoting
