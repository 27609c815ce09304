#include "uplink/node_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "remoting/replies.hpp"
#include "remoting/requests/name_server.hpp"

namespace keel::remoting {
namespace {

constexpr std::chrono::seconds reply_timeout{3};

}  // namespace

Status NodeClient::connect() {
  return await([&](client::Channel::OnReply done) { channel_->connect(std::move(done)); },
               [](const Command& /*never*/) { return Status{}; });
}

void NodeClient::disconnect() {
  if (channel_) std::exchange(channel_, nullptr)->close();
  loop_.run_ready();
}

Status NodeClient::await(FunctionRef<void(client::Channel::OnReply)> start, Read read,
                         client::Duration grace) {
  if (!channel_) {
    channel_ = client::Channel::open(
        loop_,
        {.peer = {.address = address_, .tls = tls_},
         .timeout = reply_timeout,
         .credentials = guard_.has_cluster_secret() ? guard_.node_credentials() : Credentials{}});
  }
  const bool has_grace = grace != client::Duration{} && !stop_.stop_requested();
  const std::stop_callback interrupt{has_grace ? std::stop_token{} : stop_,
                                     [channel = channel_] { channel->close(); }};
  std::optional<Status> outcome;
  bool is_lost = false;
  start([&](const Result<const Command*>& reply) {
    is_lost = !reply;
    if (is_lost) {
      outcome = reply.error();
    } else {
      outcome = *reply == nullptr ? Status{} : read(**reply);
    }
  });
  auto give_up_at = client::Clock::time_point::max();
  while (!outcome) {
    loop_.run_one(has_grace ? grace / 10 : reply_timeout);
    if (stop_.stop_requested()) give_up_at = std::min(give_up_at, client::Clock::now() + grace);
    if (!outcome && client::Clock::now() >= give_up_at) channel_->close();
  }
  if (is_lost) disconnect();
  return *outcome;
}

Result<std::vector<RoutePart>> NodeClient::route(std::string_view topic) {
  std::vector<RoutePart> parts;
  const Status answered = call(requests::GetRoute{topic}, [&](const Command& reply) -> Status {
    if (reply.response_code() == ResponseCode::no_such_topic) return {};
    if (Status accepted = check_success(reply); !accepted) return accepted;
    const Result<JsonDocument> body = JsonDocument::parse(reply.body);
    if (!body) return body.error();
    parts = read_route(body->root());
    return {};
  });
  if (!answered) return answered.error();

  // Assignments and gRPC routes list every queue.
  constexpr std::int64_t max_queues = 262'144;
  std::int64_t queues = 0;
  for (const RoutePart& part : parts) queues += std::max({part.read_queues, part.write_queues, 1});
  if (queues <= max_queues) return parts;
  return Error{Cause::limit_reached, fmt::format("{} gives it {} queues, and the limit is {}",
                                                 address_, queues, max_queues)};
}

Status NodeClient::check_success(const Command& reply) const {
  if (reply.response_code() == ResponseCode::success) return {};
  constexpr std::size_t max_quoted_bytes = 1'024;
  return Error{Cause::forbidden, fmt::format("{} answered with code {}: {}", address_, reply.code,
                                             reply.remark.substr(0, max_quoted_bytes))};
}

void FailureLog::note(const Status& outcome) {
  const auto failure = outcome ? std::nullopt : std::optional{outcome.error().cause};
  if (std::exchange(failure_, failure) == failure) return;
  if (outcome) return host_.info(fmt::format("can {} again", job_));
  host_.warn(fmt::format("cannot {}, and will keep trying: {}", job_, outcome.error().message));
}

}  // namespace keel::remoting
