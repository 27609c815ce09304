#pragma once

#include <keel/services/popping.hpp>
#include <keel/services/pulling.hpp>

#include "services/service.hpp"

namespace keel::services {

/// Serves pulls, pops, offsets and long polls.
class ConsumerService final : private Service,
                              public Pulling,
                              public Popping,
                              public Offsets,
                              public Waiting {
 public:
  using Service::Service;

  Result<PullResult> pull(const Caller& caller, PullRequest request, MessageSink sink) override;
  Result<PopResult> pop(const Caller& caller, PopRequest request, MessageSink sink) override;
  std::vector<Result<LeaseState>> ack(std::span<const Acknowledgement> acks) override;
  Result<LeaseId> hide(const Caller& caller, std::string_view group, std::string_view topic,
                       const LeaseId& lease, std::int64_t invisible_ms,
                       LeaseChange change) override;
  void dead_letter(const Caller& caller, std::string_view group, std::string_view topic,
                   const LeaseId& lease, Done<Status> done) override;
  Result<GroupConfig> provide_group(const Caller& caller, std::string_view group,
                                    std::string_view topic, std::optional<bool> is_fifo) override;
  Status subscribe(const Caller& caller, std::string_view group,
                   const Subscription& subscription) override;
  Result<QueueBounds> bounds(const Caller& caller, QueueName queue) const override;
  void offset_at(const Caller& caller, QueueName queue, TimeMs time,
                 Done<Result<QueueOffset>> done) override;
  void oldest_time(const Caller& caller, QueueName queue,
                   Done<Result<std::optional<TimeMs>>> done) override;
  Result<std::optional<QueueOffset>> committed(const Caller& caller, std::string_view group,
                                               QueueName queue) const override;
  void starting_point(const Caller& caller, std::string_view group, QueueName queue,
                      Done<Result<std::optional<QueueOffset>>> done) override;
  Status commit(const Caller& caller, std::string_view group, QueueName queue, QueueOffset next,
                Committer committer) override;
  WaitId wait(const WaitPoint& point, std::function<void()> wake) override;
  void cancel(const WaitPoint& point, WaitId wait) override;
};

}  // namespace keel::services
