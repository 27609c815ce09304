// Looking messages up by key and by id, and Keel's own requests that list them in pages.

#include <keel/services/finding.hpp>

#include "handlers/common.hpp"
#include "remoting/requests/listings.hpp"

namespace keel::remoting {
namespace {

Status answer_matches(const Responder& to, const std::vector<OwnedMessage>& messages) {
  // The index is written with each message, so it is never behind.
  FrameWriter reply = to.reply();
  reply.field("indexLastUpdateTimestamp", to.context.host.now_ms())
      .field("indexLastUpdatePhyoffset", 0);
  std::string& body = reply.body();
  for (const OwnedMessage& message : messages)
    append_record(body, message.view(), to.context.store_host);
  reply.finish();
  return {};
}

Status answer_message(const Responder& to, const Result<OwnedMessage>& message) {
  if (!message && message.error().cause == Cause::forbidden) return message.error();
  if (!message) return Error{Cause::internal, message.error().message};  // RocketMQ's code for it.
  FrameWriter reply = to.reply();
  append_record(reply.body(), message->view(), to.context.store_host);
  reply.finish();
  return {};
}

Status find_by_key(Call& call, const requests::FindByKey& request) {
  const KeyQuery query{.topic = request.topic,
                       .key = request.key,
                       .unique_key_only = request.is_unique_key,
                       .earliest = request.earliest,
                       .latest = request.latest,
                       .max_messages = request.max_messages};
  if (request.index_type == "T" || !request.last_key.empty()) {
    return Error{Cause::unsupported, "look-ups by tag and in pages are not supported. Use a key."};
  }
  call.broker().finding.by_key(call.caller(), query,
                               call.on_value(answer_matches, Ordering::loose));
  return {};
}

Status find_by_id(Call& call, const requests::FindById& request) {
  call.broker().finding.by_position(call.caller(), request.position,
                                    call.on_outcome(answer_message, Ordering::loose));
  return {};
}

Status answer_listing_part(const Responder& to, const ListingPart& part) {
  std::string body;
  for (const ListedMessage& one : part.messages)
    requests::append_listed(body, one, to.context.store_host);
  return to.reply_with(requests::ListingReply{part.next, part.has_more, part.reached, part.end,
                                              part.unexamined, part.dead_letters, body});
}

Status list_by_key(Call& call, const requests::ListByKey& request) {
  const KeyListing listing{.topic = std::string{request.topic},
                           .key = std::string{request.key},
                           .unique_key_only = request.is_unique_key,
                           .step = requests::step_of(request.step)};
  call.broker().finding.list_by_key(call.caller(), listing,
                                    call.on_value(answer_listing_part, Ordering::loose));
  return {};
}

Status list_topic(Call& call, const requests::ListTopic& request) {
  const Result<FilterExpression> filter = to_filter(request.filter_type, request.filter);
  if (!filter) return filter.error();
  const TopicListing listing{.topic = std::string{request.topic},
                             .queue_id = request.queue_id,
                             .offset = request.offset,
                             .time = request.time,
                             .lowest = request.lowest,
                             .filter = *filter,
                             .only_dead_letters = request.only_dead_letters,
                             .step = requests::step_of(request.step)};
  call.broker().finding.list_topic(call.caller(), listing,
                                   call.on_value(answer_listing_part, Ordering::loose));
  return {};
}

}  // namespace

void add_find_handlers(Dispatcher& dispatcher) {
  dispatcher.on<find_by_key>();
  dispatcher.on<find_by_id>();
  dispatcher.on<list_by_key>();
  dispatcher.on<list_topic>();
}

}  // namespace keel::remoting
