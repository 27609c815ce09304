// Looking messages up by key and by id.

#include <keel/services/finding.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status answer_matches(const Responder& to, const std::vector<OwnedMessage>& messages) {
  // The index is written with each message, so it is never behind.
  FrameWriter reply = to.reply();
  reply.field("indexLastUpdateTimestamp", to.site.host.now_ms())
      .field("indexLastUpdatePhyoffset", 0);
  std::string& body = reply.body();
  for (const OwnedMessage& message : messages)
    append_record(body, message.view(), to.site.store_host);
  reply.finish();
  return {};
}

Status answer_message(const Responder& to, const Result<OwnedMessage>& message) {
  if (!message && message.error().cause == Cause::forbidden) return message.error();
  if (!message) return Error{Cause::internal, message.error().message};  // RocketMQ's code for it.
  FrameWriter reply = to.reply();
  append_record(reply.body(), message->view(), to.site.store_host);
  reply.finish();
  return {};
}

Status find_by_key(Call& call) {
  FieldReader& read = call.read;
  const KeyQuery query{.topic = read.text("topic"),
                       .key = read.text("key"),
                       .unique_key_only = read.optional<bool>("_UNIQUE_KEY_QUERY").value_or(false),
                       .earliest = read.required<TimeMs>("beginTimestamp"),
                       .latest = read.required<TimeMs>("endTimestamp"),
                       .max_messages = read.required<std::int32_t>("maxNum")};
  if (!read.ok()) return read.error();
  if (read.text_or("indexType") == "T" || !read.text_or("lastKey").empty()) {
    return Error{Cause::unsupported, "look-ups by tag and in pages are not supported. Use a key."};
  }
  call.broker().finding.by_key(call.caller(), query, call.on_value(answer_matches));
  return {};
}

Status find_by_id(Call& call) {
  const auto position = call.read.required<Position>("offset");
  if (!call.read.ok()) return call.read.error();
  call.broker().finding.by_position(call.caller(), position, call.on_outcome(answer_message));
  return {};
}

}  // namespace

void add_find_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::find_by_key, find_by_key);
  dispatcher.on(RequestCode::find_by_id, find_by_id);
}

}  // namespace keel::remoting
