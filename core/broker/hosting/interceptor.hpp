#pragma once

#include <keel/interceptor.h>

#include <atomic>
#include <keel/services/producing.hpp>
#include <optional>

#include "broker/hosting/plugin_watchdog.hpp"

namespace keel::broker {

/// Who has sent a message.
struct SendOrigin {
  std::string_view user;
  const IpEndpoint* address = nullptr;
  /// If it is not empty, a gateway has forwarded the message from this address.
  std::string_view forwarded_address = {};
};

/// Borrowed messages, and what the interceptors have made of them so far. The last two lists stay
/// empty until they are needed, and then have an entry for each message.
struct InterceptedSends {
  std::span<const Outgoing> messages;
  std::span<const SendOrigin> origins;
  std::vector<Status> checks = {};
  std::vector<std::optional<std::string>> edited_properties = {};

  Message message(std::size_t index) const;
  void refuse(std::size_t first, std::size_t end, const Error& error);
};

/// One interceptor plugin, created.
///
/// Threading: any thread if its cost is bounded, and otherwise in a job of its workers.
class Interceptor {
 public:
  Interceptor(SharedWorkers workers, std::shared_ptr<void> instance);

  const SharedWorkers& workers() const { return workers_; }
  bool has_bounded_cost() const { return table_.has_bounded_cost != 0; }
  bool covers(std::string_view topic) const;

  /// Shows it the messages that it covers, and that have not been refused.
  void apply(InterceptedSends& sends);

 private:
  class Turn;

  Status call(InterceptedSends& sends, std::size_t index, std::uint32_t batch_index);
  Error refusal(keel_admission admission, const keel_error& error);

  const SharedWorkers workers_;
  const HostedPlugin& plugin_ = workers_->plugin();
  const keel_interceptor& table_ = table_of<keel_interceptor>(plugin_);
  /// Null if the plugin is disabled.
  const std::shared_ptr<void> instance_;
  const CallMeter meter_{plugin_.host};
  const Counter refusals_ = plugin_.host.counter("refused_sends", "Sends that it has refused.");
  std::vector<std::string> topics_;

  /// Set during each Turn. It guards the rest.
  std::atomic<bool> is_in_use_ = false;
  /// Only if its cost is bounded. It is paused between turns.
  std::optional<WatchedInlineWork> watch_;
  std::uint32_t turns_ = 0;
  TimeMs quiet_until_ = 0;
};

}  // namespace keel::broker
