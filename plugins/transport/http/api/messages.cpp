// Finding, browsing, explaining and sending messages.

#include "admin/messages.hpp"
#include "admin/browse.hpp"
#include "common/limits.hpp"
#include "common/services/accounts.hpp"
#include "common/system_topics.hpp"
#include "http/api/message_lists.hpp"

namespace keel::http {
namespace {

const Shape explanation_shape{"Explanation",
                              {{"topic", type::text},
                               {"broker", type::text},
                               {"group", type::text},
                               {"state", type::text},
                               {"until", type::time.or_null()},
                               {"detail", type::text}}};

const Shape new_message_shape{
    "NewMessage",
    {{"body", type::text.or_absent(), "The body, as text. Give either this or `body_base64`."},
     {"body_base64", type::text.or_absent()},
     {"id", type::text.or_absent()},
     {"tag", type::text.or_absent()},
     {"keys", type::text.array().or_absent()},
     {"message_group", type::text.or_absent()},
     {"properties", type::any_object.or_absent(), "Each property's value is a text."}}};

const Shape receipt_shape{"Receipt",
                          {{"id", type::text},
                           {"topic", type::text},
                           {"broker", type::text},
                           {"queue", type::integer},
                           {"offset", type::integer.or_null(), "Null if the message is delayed."}}};

constexpr Parameter message_id =
    takes::text("id", "The message's id, which its producer or its broker assigned.");
constexpr Parameter place_broker = takes::text("broker", "Look only on this broker group.");
constexpr Parameter place_queue =
    takes::integer("queue", 0, max_queues_per_topic - 1, "Look only in this queue.");
constexpr Parameter place_offset =
    takes::integer("offset", 0, std::int64_t{1} << 53, "Read at this offset of the queue.");

admin::MessagePlace place_of(const Arguments& given) {
  return {given.text("broker"), given.find<std::int32_t>("queue"),
          given.find<QueueOffset>("offset")};
}

bool looks_up(const Arguments& given) { return given.has("id") || given.has("key"); }

Needs reading_messages(const Arguments& given) {
  const std::uint8_t verbs = looks_up(given) ? verb::subscribe | verb::get : verb::subscribe;
  return {{Action::consume, given.name("topic"), {}, verbs}};
}

/// Refuses the arguments that the chosen way of reading would ignore.
Status check_way_of_reading(const Arguments& given) {
  const auto mistake = [](const char* text) { return Error{Cause::invalid_argument, text}; };
  const std::array ways{given.has("id"), given.has("key"), given.has("from"), given.flag("follow")};
  if (std::ranges::count(ways, true) > 1)
    return mistake("give only one of id, key, from and follow.");
  if (!looks_up(given) && !given.has("topic")) return mistake("give a topic, an id or a key.");
  if (looks_up(given) && given.has("filter"))
    return mistake("a filter cannot be used with an id or a key. Leave one of them out.");
  if (given.flag("follow") && given.has("offset"))
    return mistake("follow starts at the end of the topic. Leave the offset out.");
  if (given.has("key") && (given.has("broker") || given.has("queue") || given.has("offset")))
    return mistake("a key is looked for in every queue. Leave broker, queue and offset out.");
  return {};
}

Result<Json> get_messages(Call& call) {
  const Arguments& given = call.given;
  if (const Status valid = check_way_of_reading(given); !valid) return valid.error();
  if (looks_up(given)) {
    return answer_with_page(
        call,
        find_messages(call.cluster(), {given.text("topic"), given.text("id"), given.text("key"),
                                       paging_of(given), place_of(given)}));
  }
  const admin::Browse browse{given.text("topic"), given.start("from"), place_of(given),
                             filter_of(given), paging_of(given)};
  if (!given.flag("follow")) return answer_with_page(call, browse_topic(call.cluster(), browse));
  const Result<admin::MessagePage> arrived = follow_topic(call.cluster(), browse);
  if (arrived && arrived->skipped > 0) call.set(header::skipped, std::to_string(arrived->skipped));
  return answer_with_page(call, arrived);
}

Result<Json> get_body(Call& call) {
  Result<std::string> body = read_whole_body(call.cluster(), call.given.text("topic"),
                                             call.given.text("id"), place_of(call.given));
  if (!body) return body.error();
  return Json(std::move(*body));
}

Result<Json> get_explanation(Call& call) {
  return explain_message(call.cluster(), {call.given.text("topic"), call.given.text("id")});
}

Needs publishing(const Arguments& given) { return {{Action::publish, given.text("topic")}}; }

Result<Json> post_send(Call& call) {
  const std::string& topic = call.given.text("topic");
  // They are sent in this node's name, so the broker could not tell that a client wrote them.
  if (group_of_topic(topic)) {
    return Error{Cause::forbidden,
                 "the API does not send to retry or dead-letter topics. Use `keel send`."};
  }
  return send_messages(call.cluster(), topic, call.given.json("messages"),
                       std::optional<client::Duration>{call.given.find<TimeMs>("delay_ms")});
}

}  // namespace

std::vector<Operation> message_operations() {
  constexpr TimeMs longest_delay_ms = TimeMs{366} * 86'400'000;
  return {
      {.method = "GET",
       .path = "/api/messages",
       .summary = "Gives one page of messages. You can find them by id or by key, list them from a "
                  "place in a topic, or follow them as they arrive.",
       .parameters = with_message_list_parameters(
           {takes::text("topic", "The topic. You may leave it out if you give `id` or `key`."),
            message_id, takes::text("key", "Find the messages that have this key."),
            takes::start("from",
                         "Where the list starts: `first`, `last`, or a time in milliseconds since "
                         "1970. Default: `first`."),
            takes::flag("follow",
                        "Give the messages that have arrived since the request whose Next-Page you "
                        "pass as `after`."),
            place_broker, place_queue, place_offset}),
       .answer = type::rows(message_shape),
       .headers = {header::next, header::skipped, header::incomplete},
       .is_large = has_large_previews,
       .needs = reading_messages,
       .run = get_messages},
      {.method = "GET",
       .path = "/api/messages/body",
       .summary = "Gives the whole body of a message. Name the message by its id, or by its queue "
                  "and offset.",
       .parameters = {takes::topic, message_id, place_broker, place_queue, place_offset},
       .answer = type::bytes,
       .needs = reading_messages,
       .run = get_body},
      {.method = "GET",
       .path = "/api/explain",
       .summary = "Gives a message's state in each consumer group that the caller may observe.",
       .parameters = {takes::text("topic", "The message's topic. Default: any topic."),
                      message_id.required()},
       .answer = type::rows(explanation_shape),
       .is_table = true,
       .rows_name = "group",
       .needs = needs::observe_topic,
       .run = get_explanation},
      {.method = "POST",
       .path = "/api/send",
       .summary =
           "Sends messages in order. If one message is malformed, the request sends none of them.",
       .parameters =
           {takes::topic,
            takes::objects("messages", new_message_shape, 100, "The messages to send.").required(),
            takes::integer("delay_ms", 1, longest_delay_ms,
                           "Delay the delivery of the messages by this many milliseconds.")},
       .answer = type::rows(receipt_shape),
       .takes_new_name = true,
       .needs = publishing,
       .run = post_send},
  };
}

}  // namespace keel::http
