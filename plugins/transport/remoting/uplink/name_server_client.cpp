#include "uplink/name_server_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "remoting/replies.hpp"
#include "remoting/signature.hpp"

namespace keel::remoting {
namespace {

/// Bounds one wait on the socket, and so the time to connect, and to notice a stop.
constexpr std::chrono::seconds longest_wait{1};
constexpr std::chrono::seconds reply_timeout{3};

}  // namespace

Status NameServerClient::connect() {
  if (stop_.stop_requested()) return Error{Cause::unavailable, "this node is stopping"};
  if (connection_) return {};
  auto opened = Connection::open(address_, longest_wait);
  if (!opened) return opened.error();
  connection_ = std::move(*opened);
  return {};
}

Result<const Command*> NameServerClient::call(RequestCode code,
                                              FunctionRef<void(FrameWriter&)> write) {
  if (const Status connected = connect(); !connected) return connected.error();
  const std::size_t start = connection_->output().size();
  FrameWriter frame{connection_->output(), request_header(code, ++last_opaque_)};
  write(frame);
  frame.finish();
  if (guard_.has_cluster_secret())
    sign_frame(connection_->output(), start, guard_.node_credentials());
  Result<const Command*> reply = await_reply();
  if (!reply) disconnect();
  return reply;
}

Result<const Command*> NameServerClient::await_reply() {
  const auto deadline = std::chrono::steady_clock::now() + reply_timeout;
  while (true) {
    Result<const Command*> frame = connection_->next();
    if (!frame) return frame;
    if (*frame != nullptr) {
      if ((*frame)->is_reply() && (*frame)->opaque == last_opaque_) return frame;
    } else if (stop_.stop_requested() || std::chrono::steady_clock::now() >= deadline) {
      return Error{Cause::unavailable,
                   fmt::format("{} did not answer within {} s", address_, reply_timeout.count())};
    } else if (const Status waited = connection_->wait();
               !waited && waited.error().cause != Cause::unavailable) {
      return waited.error();
    }
  }
}

Result<std::vector<RoutePart>> NameServerClient::route(std::string_view topic) {
  const auto reply =
      call(RequestCode::route, [&](FrameWriter& frame) { frame.field("topic", topic); });
  if (!reply) return reply.error();
  const ResponseCode code = (*reply)->response_code();
  if (code == ResponseCode::no_such_topic) return std::vector<RoutePart>{};
  if (code != ResponseCode::success) return refusal(**reply);
  const Result<JsonDocument> body = JsonDocument::parse((*reply)->body);
  if (!body) return body.error();
  std::vector<RoutePart> parts = read_route(body->root());

  // Assignments and gRPC routes list every queue.
  constexpr std::int64_t max_queues = 262'144;
  std::int64_t queues = 0;
  for (const RoutePart& part : parts) queues += std::max({part.read_queues, part.write_queues, 1});
  if (queues <= max_queues) return parts;
  return Error{Cause::limit_reached, fmt::format("{} gives it {} queues, and the limit is {}",
                                                 address_, queues, max_queues)};
}

Error NameServerClient::refusal(const Command& reply) const {
  constexpr std::size_t max_quoted_bytes = 1'024;
  return {Cause::forbidden, fmt::format("{} answered with code {}: {}", address_, reply.code,
                                        reply.remark.substr(0, max_quoted_bytes))};
}

void FailureLog::note(const Status& outcome) {
  const auto failure = outcome ? std::nullopt : std::optional{outcome.error().cause};
  if (std::exchange(failure_, failure) == failure) return;
  if (outcome) return host_.info(fmt::format("can {} again", job_));
  host_.warn(fmt::format("cannot {}, and will keep trying: {}", job_, outcome.error().message));
}

}  // namespace keel::remoting
