#pragma once

#include <keel/services/deferring.hpp>
#include <keel/services/producing.hpp>

#include "services/service.hpp"

namespace keel::services {

/// Serves sends, and the calls about messages that are not yet in their queue.
class ProducerService final : private Service, public Producing, public Deferring {
 public:
  using Service::Service;

  void send(std::span<const Outgoing> messages, SendDone done) override;
  std::size_t max_body_bytes() const override;
  void recall(const Caller& caller, std::string_view topic, std::string_view handle,
              Done<Result<std::string>> done) override;
  void decide(const Caller& caller, const TransactionId& id, Decision decision,
              Done<Status> done) override;
  void retry(const Caller& caller, const RetryRequest& request, Done<Status> done) override;
  std::span<const TimeMs> delay_levels_ms() const override;
  void redrive(const Caller& caller, const RedriveRequest& request,
               Done<Result<RedriveResult>> done) override;
  void redriven(const Caller& caller, std::string_view group, std::int32_t queue_id,
                Done<Result<std::vector<RedrivenRange>>> done) override;
  void discard(const Caller& caller, const RedriveRequest& request,
               Done<Result<DiscardResult>> done) override;

 private:
  /// For messages whose callers have the right.
  void intercept_and_store(std::span<const Outgoing> messages, SendDone done);
  std::vector<Status> check_sends(std::span<const Outgoing> messages) const;
  Status check_transaction(const Caller& caller, QueueOffset offset) const;
  Status check_message(const Caller& caller, Position position) const;
};

}  // namespace keel::services
