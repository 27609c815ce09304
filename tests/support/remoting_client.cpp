#include "support/remoting_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <keel/bytes.hpp>
#include <utility>

#include "remoting/frame_writer.hpp"
#include "remoting/scalars.hpp"
#include "remoting/signature.hpp"

namespace keel::test {

using remoting::RequestCode;
using remoting::ResponseCode;

namespace {

template <typename Outcome>
void throw_if_failed(const Outcome& outcome) {
  if (outcome.ok()) return;
  if (outcome.error().cause == Cause::io) throw ConnectionLost(outcome.error().message);
  throw std::runtime_error(outcome.error().message);
}

void require_success(RequestCode request, const Frame& reply) {
  if (reply.response_code() == ResponseCode::success) return;
  throw std::runtime_error(fmt::format("request {} was answered with code {}: {}",
                                       static_cast<int>(request), reply.code, reply.remark));
}

Frame copy_of(const remoting::Command& command) {
  Frame frame{command, std::string{command.remark}, {}, std::string{command.body}};
  for (const auto& [name, value] : command.fields) frame.fields[std::string{name}] = value;
  return frame;
}

Request about_queue(RequestCode code, std::string_view group, std::string_view topic, int queue) {
  return {code,
          {{"consumerGroup", std::string{group}},
           {"topic", std::string{topic}},
           {"queueId", std::to_string(queue)}}};
}

}  // namespace

Request Request::with(const std::string& name, std::string_view value) const {
  Request changed = *this;
  changed.fields[name] = value;
  return changed;
}

Request Request::without(const std::string& name) const {
  Request changed = *this;
  changed.fields.erase(name);
  return changed;
}

namespace requests {

Request create_topic(std::string_view topic, int queues) {
  return {RequestCode::update_topic,
          {{"topic", std::string{topic}},
           {"defaultTopic", "TBW102"},
           {"readQueueNums", std::to_string(queues)},
           {"writeQueueNums", std::to_string(queues)},
           {"perm", "6"},
           {"topicFilterType", "SINGLE_TAG"},
           {"order", "false"}}};
}

Request send(std::string_view topic, int queue, std::string_view body,
             std::string_view properties) {
  return {RequestCode::send_v2,
          {{"a", "test-producer"},
           {"b", std::string{topic}},
           {"c", "TBW102"},
           {"d", "4"},
           {"e", std::to_string(queue)},
           {"f", "0"},
           {"g", "1767225600000"},
           {"h", "0"},
           {"i", std::string{properties}},
           {"j", "0"},
           {"k", "false"},
           {"m", "false"}},
          std::string{body}};
}

Request send_batch(std::string_view topic, int queue, const std::vector<std::string>& bodies) {
  constexpr std::size_t fixed_size = 22;
  std::string batch;
  for (const std::string& body : bodies) {
    append_big_endian<std::uint32_t>(batch, static_cast<std::uint32_t>(fixed_size + body.size()));
    batch.append(3 * sizeof(std::uint32_t), '\0');  // The magic, the checksum and the flag.
    append_sized<std::uint32_t>(batch, body);
    append_sized<std::uint16_t>(batch, "");  // The properties.
  }
  Request request = send(topic, queue, batch).with("m", "true");
  request.code = RequestCode::send_batch;
  return request;
}

Request pull(std::string_view group, std::string_view topic, int queue, std::int64_t offset) {
  Request request = about_queue(RequestCode::pull, group, topic, queue);
  request.fields.insert({{"queueOffset", std::to_string(offset)},
                         {"maxMsgNums", "32"},
                         {"sysFlag", "4"},
                         {"commitOffset", "0"},
                         {"suspendTimeoutMillis", "0"},
                         {"subscription", "*"},
                         {"subVersion", "0"},
                         {"expressionType", "TAG"}});
  return request;
}

Request commit(std::string_view group, std::string_view topic, int queue, std::int64_t offset) {
  return about_queue(RequestCode::commit_offset, group, topic, queue)
      .with("commitOffset", std::to_string(offset));
}

Request query_offset(std::string_view group, std::string_view topic, int queue) {
  return about_queue(RequestCode::query_offset, group, topic, queue);
}

}  // namespace requests

std::int64_t Frame::number(const std::string& field) const {
  const auto found = fields.find(field);
  if (found != fields.end()) {
    if (const auto value = remoting::parse_scalar<std::int64_t>(found->second)) return *value;
  }
  throw std::runtime_error(
      fmt::format("a frame with code {} ({}) has no number in \"{}\"", code, remark, field));
}

std::vector<Message> Frame::messages() const& {
  std::vector<Message> found;
  std::string_view rest = body;
  while (const auto message = next_record(rest)) found.push_back(*message);
  if (!rest.empty()) {
    throw std::runtime_error(
        fmt::format("{} bytes after record {} are not a record", rest.size(), found.size()));
  }
  return found;
}

std::vector<std::string> Frame::bodies() const {
  std::vector<std::string> found;
  for (const Message& message : messages()) found.emplace_back(message.body);
  return found;
}

RemotingClient::RemotingClient(std::string_view address, remoting::Encoding encoding,
                               std::chrono::milliseconds timeout)
    : encoding_(encoding) {
  auto connection = RawConnection::open(address, timeout);
  throw_if_failed(connection);
  connection_ = std::move(*connection);
}

Frame RemotingClient::call_ok(const Request& request) {
  Frame reply = call(request);
  require_success(request.code, reply);
  return reply;
}

std::int32_t RemotingClient::start(const Request& request) {
  write(remoting::request_header(request.code, ++last_opaque_, encoding_), request);
  return last_opaque_;
}

void RemotingClient::one_way(const Request& request) {
  write(remoting::one_way_header(request.code, ++last_opaque_, encoding_), request);
}

void RemotingClient::write_raw(std::string_view bytes) {
  connection_->output() += bytes;
  flush();
}

Frame RemotingClient::await_reply(std::int32_t opaque) {
  return await([&](const Frame& frame) { return frame.is_reply() && frame.opaque == opaque; });
}

Frame RemotingClient::await_any_reply() {
  return await([](const Frame& frame) { return frame.is_reply(); });
}

Frame RemotingClient::await_request(RequestCode code) {
  return await(
      [&](const Frame& frame) { return !frame.is_reply() && frame.request_code() == code; });
}

void RemotingClient::await_close() {
  try {
    while (true) wait_and_collect();
  } catch (const ConnectionLost&) {
    return;
  }
}

void RemotingClient::create_topic(std::string_view topic, int queues) {
  call_ok(requests::create_topic(topic, queues));
}

std::int64_t RemotingClient::send(std::string_view topic, int queue, std::string_view body,
                                  std::string_view properties) {
  return call_ok(requests::send(topic, queue, body, properties)).number("queueOffset");
}

Frame RemotingClient::pull(std::string_view group, std::string_view topic, int queue,
                           std::int64_t offset) {
  return call(requests::pull(group, topic, queue, offset));
}

void RemotingClient::commit(std::string_view group, std::string_view topic, int queue,
                            std::int64_t offset) {
  call_ok(requests::commit(group, topic, queue, offset));
}

std::optional<std::int64_t> RemotingClient::query_offset(std::string_view group,
                                                         std::string_view topic, int queue) {
  const Frame reply =
      call(requests::query_offset(group, topic, queue).with("setZeroIfNotFound", "false"));
  if (reply.response_code() == ResponseCode::not_found) return std::nullopt;
  require_success(RequestCode::query_offset, reply);
  return reply.number("offset");
}

void RemotingClient::write(const remoting::Header& header, const Request& request) {
  const std::size_t start = connection_->output().size();
  remoting::FrameWriter frame{connection_->output(), header};
  for (const auto& [name, value] : request.fields) frame.field(name, value);
  frame.finish(request.body);
  if (credentials) remoting::sign_frame(connection_->output(), start, *credentials);
  flush();
}

// It reads while it writes, because a broker whose replies are not taken stops reading.
void RemotingClient::flush() {
  throw_if_failed(connection_->flush());
  while (connection_->has_output()) wait_and_collect();
}

void RemotingClient::wait_and_collect() {
  throw_if_failed(connection_->wait());
  while (true) {
    const auto command = connection_->next();
    throw_if_failed(command);
    if (*command == nullptr) return;
    unclaimed_.push_back(copy_of(**command));
  }
}

Frame RemotingClient::await(FunctionRef<bool(const Frame&)> wanted) {
  while (true) {
    const auto found = std::find_if(unclaimed_.begin(), unclaimed_.end(), wanted);
    if (found != unclaimed_.end()) {
      Frame frame = std::move(*found);
      unclaimed_.erase(found);
      return frame;
    }
    wait_and_collect();
  }
}

}  // namespace keel::test
