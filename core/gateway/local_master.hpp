#pragma once

#include <keel/transport.hpp>
#include <memory>

#include <keel/services/gateway.hpp>
#include "gateway/send_queue.hpp"

namespace keel::gateway {

/// This node's own broker, called through its services.
class LocalMaster final : public Master {
 public:
  LocalMaster(const BrokerServices& broker, Caller node, Executor& executor, std::string address,
              OnCheck on_check);

  bool is_up() const override { return true; }
  void close() override;
  void describe_topic(const std::string& topic, Done<Result<TopicConfig>> done) override;
  void describe_group(const std::string& group, Done<Result<GroupRules>> done) override;
  void create_topic(const std::string& topic, const TopicConfig& config,
                    Done<Status> done) override;
  void check_filter(const std::string& group, const Subscription& subscription,
                    Done<Status> done) override;
  void subscribe(const std::string& group, const Subscription& subscription,
                 std::optional<bool> is_fifo, const Done<Status>& done) override;
  void change_lite(const ReadPermit& permit, const LiteChange& change,
                   const Done<Status>& done) override;
  void send(std::span<const Outgoing> messages, SendDone done) override;
  void decide(const SendPermit& permit, const TransactionId& id, Decision decision,
              Done<Status> done) override;
  void recall(const SendPermit& permit, const std::string& handle,
              Done<Result<std::string>> done) override;
  void join_producers(const std::string& topic) override;
  void leave_producers(const std::string& topic) override;
  void receive(const ReceiveRequest& request, TimeMs wait_ms, const std::stop_token& stop,
               Done<Result<std::vector<Delivery>>> done) override;
  void ack(const ReadPermit& permit, std::span<const Lease> leases,
           Done<std::vector<Status>> done) override;
  void hide(const ReadPermit& permit, const Lease& lease, TimeMs invisible_ms, LeaseChange change,
            Done<Result<Lease>> done) override;
  void dead_letter(const ReadPermit& permit, const Lease& lease, Done<Status> done) override;

 private:
  const BrokerServices& broker_;
  const Caller node_;
  Executor& executor_;
  SendQueue sends_{std::bind_front(&Producing::send, &broker_.producing),
                   std::bind_front(&Executor::post, &executor_)};
  /// One for all of this transport's producers.
  SessionId session_;
};

}  // namespace keel::gateway
