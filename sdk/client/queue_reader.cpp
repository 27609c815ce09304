#include "client/queue_reader.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <keel/message_group.hpp>

#include "client/records.hpp"

namespace keel::client {
namespace {

using remoting::ResponseCode;

constexpr Duration pull_hold{15'000};
/// Apache's brokers look for overdue pulls every 5 s.
constexpr Duration pull_hold_slack{12'000};

FrameWriter& write_queue(FrameWriter& frame, const Queue& queue) {
  return frame.field("topic", queue.topic).field("queueId", queue.id).field("bname", queue.broker);
}

Result<Pulled> read_pulled(const Command& reply, const std::string& broker,
                           const ParsedFilter& parsed_filter) {
  const ResponseCode code = reply.response_code();
  if (code != ResponseCode::success && code != ResponseCode::pull_nothing_new &&
      code != ResponseCode::pull_retry_now && code != ResponseCode::pull_offset_moved) {
    return read_status(reply).error();
  }
  remoting::FieldReader read{reply.fields};
  Pulled pulled{.next = read.required<QueueOffset>("nextBeginOffset"),
                .is_moved = code == ResponseCode::pull_offset_moved,
                .queue_start = read.required<QueueOffset>("minOffset")};
  if (!read.ok()) return remoting::unreadable_reply(read.error().message);
  Result<std::vector<Received>> messages = decode_records(reply.body, broker);
  if (!messages) return messages.error();
  pulled.messages = std::move(*messages);
  std::erase_if(pulled.messages, [&](const Received& one) { return !parsed_filter.admits(one); });
  return pulled;
}

Result<QueueOffset> read_offset(const Command& reply) {
  if (const Status status = read_status(reply); !status) return status.error();
  remoting::FieldReader read{reply.fields};
  const auto offset = read.required<QueueOffset>("offset");
  if (!read.ok()) return remoting::unreadable_reply(read.error().message);
  return std::max<QueueOffset>(offset, 0);  // Apache's start of a queue that never had a message.
}

}  // namespace

ParsedFilter::ParsedFilter(Filter filter) : filter_(std::move(filter)) {
  if (filter_.kind != Filter::Kind::tag) return;
  tags_ = absl::StrSplit(filter_.expression, "||", absl::SkipWhitespace{});
  for (std::string& tag : tags_) absl::StripAsciiWhitespace(&tag);
  if (tags_ == std::vector<std::string>{"*"}) tags_.clear();
  if (tags_.empty()) filter_.expression = "*";
}

bool ParsedFilter::admits(const Received& message) const {
  return tags_.empty() || std::ranges::find(tags_, message.tag) != tags_.end();
}

void ParsedFilter::write(remoting::JsonWriter& json, std::string_view topic,
                         std::int64_t version) const {
  json.begin_object().member("topic", topic).member("subVersion", version);
  json.member("expressionType", type()).member("subString", expression());
  json.key("tagsSet").begin_array();
  for (const std::string& tag : tags_) json.value(tag);
  json.end_array().key("codeSet").begin_array();
  for (const std::string& tag : tags_) json.value(detail::java_hash(tag));
  json.end_array().end_object();
}

Status ParsedFilter::check_on_broker(Session& session, const Route& route,
                                     const std::string& group) const {
  if (filter_.kind == Filter::Kind::tag || route.parts.empty()) return {};
  const Result<std::string> address =
      address_of(route.parts.front().brokers, Replica::master_or_slave);
  if (!address) return address.error();
  const auto write_request = [&](FrameWriter& frame) {
    remoting::JsonWriter json{frame.body()};
    json.begin_object().member("clientId", session.client_id()).member("group", group);
    write(json.key("subscriptionData"), route.topic, 0);
    json.end_object();
  };
  return session.call(*address, RequestCode::check_client_config, write_request, read_status);
}

Status check_filter(const Filter& filter) {
  return check_range("the size of a filter, in bytes,", std::ssize(filter.expression), 0, 65'536);
}

void QueueReader::pull(const Pull& pull, std::function<void(Result<Pulled>)> done) {
  const Result<std::string> address = routes_.address_of(pull.queue, Replica::master_or_slave);
  if (!address) {
    return session_.network().after({},
                                    [done = std::move(done), address] { done(address.error()); });
  }
  const auto write = [&](FrameWriter& frame) {
    constexpr std::int32_t may_hold_and_has_own_filter = 2 | 4;
    write_queue(frame, pull.queue)
        .field("consumerGroup", group_)
        .field("queueOffset", pull.offset)
        .field("maxMsgNums", pull.max_messages)
        .field("maxMsgBytes", pull.max_bytes)
        .field("sysFlag", may_hold_and_has_own_filter)
        .field("commitOffset", 0)
        .field("suspendTimeoutMillis", pull_hold.count())
        .field("subVersion", 0)
        .field("expressionType", pull.parsed_filter.type())
        .field("subscription", pull.parsed_filter.expression());
  };
  session_.ask(
      *address, RequestCode::pull, write,
      [broker = pull.queue.broker, &parsed_filter = pull.parsed_filter](const Command& reply) {
        return read_pulled(reply, broker, parsed_filter);
      },
      [this, topic = pull.queue.topic, done = std::move(done)](Result<Pulled> pulled) {
        if (!pulled) routes_.renew(topic);
        done(std::move(pulled));
      },
      pull_hold + pull_hold_slack);
}

Result<QueueOffset> QueueReader::ask_for_offset(const Queue& queue, RequestCode code, Write write) {
  const Result<std::string> address = routes_.address_of(queue, Replica::master_or_slave);
  if (!address) return address.error();
  Result<QueueOffset> offset = session_.call(
      *address, code, [&](FrameWriter& frame) { write(write_queue(frame, queue)); }, read_offset);
  if (!offset && offset.error().cause == Cause::unavailable) routes_.renew(queue.topic);
  return offset;
}

Result<QueueOffset> QueueReader::find(const Queue& queue, Start start) {
  if (start.kind == Start::Kind::time) {
    return ask_for_offset(queue, RequestCode::search_offset, [&](FrameWriter& frame) {
      frame.field("timestamp", start.time.time_since_epoch().count());
    });
  }
  const bool is_first = start.kind == Start::Kind::first;
  return ask_for_offset(queue, is_first ? RequestCode::min_offset : RequestCode::max_offset,
                        no_fields);
}

Result<std::optional<QueueOffset>> QueueReader::offset_of(const Queue& queue, bool may_choose) {
  const Result<QueueOffset> offset =
      ask_for_offset(queue, RequestCode::query_offset, [&](FrameWriter& frame) {
        frame.field("consumerGroup", group_).field("setZeroIfNotFound", false);
        if (may_choose) frame.field("keelGroupStart", true);
      });
  if (offset) return std::optional{*offset};
  if (offset.error().cause == Cause::not_found) return std::optional<QueueOffset>{};
  return offset.error();
}

std::future<Status> QueueReader::commit(const Queue& queue, QueueOffset next) {
  const Result<std::string> address = routes_.address_of(queue, Replica::master);
  if (!address) return std::async(std::launch::deferred, [=] { return Status{address.error()}; });
  const auto write = [&](FrameWriter& frame) {
    write_queue(frame, queue).field("consumerGroup", group_).field("commitOffset", next);
  };
  return session_.begin(*address, RequestCode::commit_offset, write, read_status);
}

}  // namespace keel::client
