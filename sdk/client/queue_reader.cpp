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

requests::QueueFields fields_of(const Queue& queue) {
  return {queue.topic, queue.id, queue.broker};
}

Result<Pulled> read_pulled(const Command& reply, const std::string& broker,
                           const ParsedFilter& parsed_filter) {
  if (!is_pull_outcome(reply.response_code())) return read_status(reply).error();
  const auto fields = remoting::read_reply_fields<requests::Pull::Reply>(reply);
  if (!fields) return fields.error();
  Pulled pulled{.next = fields->next,
                .is_moved = reply.response_code() == ResponseCode::pull_offset_moved,
                .queue_start = fields->queue_start,
                .topic_id = fields->topic_id};
  // Once compressed bodies have outgrown a frame, the rest is left for the next pull.
  std::size_t body_bytes = 0;
  const Status decoded = decode_each(reply.body, broker, [&](Received& message) {
    if (!parsed_filter.admits(message)) return true;
    body_bytes += message.body.size();
    const bool has_room = body_bytes <= remoting::max_frame_size;
    if (!has_room) pulled.next = message.offset + 1;
    pulled.messages.push_back(std::move(message));
    return has_room;
  });
  if (!decoded) return decoded.error();
  return pulled;
}

Result<QueueOffset> read_offset(const Command& reply) {
  const auto fields = remoting::read_reply<requests::OffsetReply>(reply);
  if (!fields) return fields.error();
  // Apache's brokers give -1 as the start of a queue that never had a message.
  return std::max<QueueOffset>(fields->offset, 0);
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

requests::SubscriptionData ParsedFilter::subscription(std::string_view topic,
                                                      std::int64_t version) const {
  requests::SubscriptionData data{
      topic, version, type(), expression(), {tags_.begin(), tags_.end()}};
  for (const std::string& tag : tags_) data.tag_hashes.push_back(detail::java_hash(tag));
  return data;
}

Status ParsedFilter::check_on_broker(Session& session, const Route& route,
                                     const std::string& group) const {
  if (filter_.kind == Filter::Kind::tag || route.parts.empty()) return {};
  const Result<std::string> address =
      address_of(route.parts.front().brokers, Replica::master_or_slave);
  if (!address) return address.error();
  const requests::CheckFilter request{session.client_id(), group, subscription(route.topic, 0)};
  return session.call(*address, request, read_status);
}

Status check_filter(const Filter& filter) {
  return check_range("the size of a filter, in bytes,", std::ssize(filter.expression), 0, 65'536);
}

void QueueReader::pull(const Pull& pull, std::function<void(Result<Pulled>)> done) {
  const Result<std::string> address = routes_.address_of(pull.queue, Replica::master_or_slave);
  if (!address) {
    return session_.loop().after({}, [done = std::move(done), address] { done(address.error()); });
  }
  const requests::Pull request{.flags = requests::Pull::may_hold | requests::Pull::has_own_filter,
                               .queue = fields_of(pull.queue),
                               .group = group_,
                               .offset = pull.offset,
                               .max_messages = pull.max_messages,
                               .max_bytes = pull.max_bytes,
                               .commit_offset = 0,
                               .hold_ms = pull_hold.count(),
                               .filter_type = pull.parsed_filter.type(),
                               .filter = pull.parsed_filter.expression(),
                               .is_uncapped = true};
  session_.ask(
      *address, request,
      [broker = pull.queue.broker, &parsed_filter = pull.parsed_filter](const Command& reply) {
        return read_pulled(reply, broker, parsed_filter);
      },
      [this, topic = pull.queue.topic, done = std::move(done)](Result<Pulled> pulled) {
        if (!pulled) routes_.renew(topic);
        done(std::move(pulled));
      },
      pull_hold + pull_hold_slack);
}

Result<QueueOffset> QueueReader::ask_for_offset(const Queue& queue, const auto& request) {
  const Result<std::string> address = routes_.address_of(queue, Replica::master_or_slave);
  if (!address) return address.error();
  Result<QueueOffset> offset = session_.call(*address, request, read_offset);
  if (!offset && offset.error().cause == Cause::unavailable) routes_.renew(queue.topic);
  return offset;
}

Result<QueueOffset> QueueReader::find(const Queue& queue, Start start) {
  if (start.kind == Start::Kind::time) {
    return ask_for_offset(
        queue, requests::SearchOffset{fields_of(queue), start.time.time_since_epoch().count()});
  }
  const RequestCode code =
      start.kind == Start::Kind::first ? RequestCode::min_offset : RequestCode::max_offset;
  return ask_for_offset(queue, requests::QueueBound{code, fields_of(queue)});
}

Result<std::optional<QueueOffset>> QueueReader::offset_of(const Queue& queue, bool may_choose) {
  const requests::QueryOffset request{.group = group_,
                                      .queue = fields_of(queue),
                                      .takes_any_start = false,
                                      .takes_group_start = may_choose};
  const Result<QueueOffset> offset = ask_for_offset(queue, request);
  if (offset) return std::optional{*offset};
  if (offset.error().cause == Cause::not_found) return std::optional<QueueOffset>{};
  return offset.error();
}

std::future<Status> QueueReader::commit(const Queue& queue, QueueOffset next) {
  const Result<std::string> address = routes_.address_of(queue, Replica::master);
  if (!address) return std::async(std::launch::deferred, [=] { return Status{address.error()}; });
  return session_.begin(*address, requests::CommitOffset{group_, fields_of(queue), next},
                        read_status);
}

Status QueueReader::send_back(const Received& message, std::int32_t delay_level,
                              std::optional<std::int32_t> max_retries) {
  const Result<std::string> address = routes_.address_of(message.queue, Replica::master);
  if (!address) return address.error();
  const requests::SendBack request{.group = group_,
                                   .position = message.position,
                                   .delay_level = delay_level,
                                   .max_retries = max_retries,
                                   .origin_id = message.id,
                                   .origin_topic = message.topic};
  return session_.call(*address, request, read_status);
}

}  // namespace keel::client
