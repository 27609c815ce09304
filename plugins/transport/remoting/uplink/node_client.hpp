#pragma once

#include <keel/function_ref.hpp>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/services/routing.hpp>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "client/channel.hpp"
#include "context.hpp"

namespace keel::remoting {

/// Blocking calls to one name server or master. It connects when it has to, and disconnects when a
/// call is lost.
///
/// Threading: one thread, which runs the connection while it waits. `stop` ends a wait.
class NodeClient {
 public:
  NodeClient(const RemotingContext& context, std::string address, std::stop_token stop)
      : guard_(context.guard),
        tls_(context.node_tls),
        address_(std::move(address)),
        stop_(std::move(stop)) {}

  ~NodeClient() { disconnect(); }

  Status connect();
  void disconnect();
  bool is_connected() const { return channel_ != nullptr; }

  using Read = FunctionRef<Status(const Command&)>;

  /// Gives what `read` makes of the reply, whatever its code, or the reason why none came.
  /// A call that is under way goes on for up to `grace` after `stop`.
  Status call(const auto& request, Read read, client::Duration grace = {}) {
    return await([&](client::Channel::OnReply done) { channel_->ask(request, std::move(done)); },
                 read, grace);
  }

  /// Empty if the name server does not know the topic.
  Result<std::vector<RoutePart>> route(std::string_view topic);

  /// An error unless the reply reports success.
  Status check_success(const Command& reply) const;

 private:
  Status await(FunctionRef<void(client::Channel::OnReply)> start, Read read,
               client::Duration grace = {});

  const Guard& guard_;
  const security::TlsProvider tls_;
  const std::string address_;
  const std::stop_token stop_;
  client::EventLoop loop_;
  std::shared_ptr<client::Channel> channel_;
};

/// Logs when a job that is tried again and again starts to fail, and when it works again.
class FailureLog {
 public:
  /// `job` continues "cannot".
  FailureLog(Host host, std::string job) : host_(host), job_(std::move(job)) {}

  void note(const Status& outcome);

 private:
  const Host host_;
  const std::string job_;
  std::optional<Cause> failure_;
};

}  // namespace keel::remoting
