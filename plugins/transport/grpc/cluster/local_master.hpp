#pragma once

#include <keel/transport.hpp>
#include <memory>

#include "cluster/master.hpp"
#include "cluster/send_queue.hpp"
#include "net/loop.hpp"

namespace keel::rpc {

/// This node's own broker, called directly. It answers inside each call but a send, unless it has
/// to wait.
class LocalMaster final : public Master {
 public:
  LocalMaster(const BrokerServices& broker, keel::Caller caller, Loop& loop, std::string address,
              OnCheck on_check);

  /// No check follows.
  void close();

  bool is_up() const override { return true; }
  void describe_topic(const std::string& topic, Done<Result<TopicConfig>> done) override;
  void describe_group(const std::string& group, Done<Result<GroupRules>> done) override;
  void provide_topic(const std::string& topic, const TopicConfig& config,
                     Done<Status> done) override;
  void check_filter(const Reader& reader, const FilterExpression& filter,
                    Done<Status> done) override;
  void send(std::span<const Outgoing> messages, SendDone done) override;
  void decide(const TransactionId& id, Decision decision, Done<Status> done) override;
  void recall(const std::string& topic, const std::string& handle,
              Done<Result<std::string>> done) override;
  void join_producers(const std::string& topic) override;
  void leave_producers(const std::string& topic) override;
  void take(const ReceiveRequest& wanted, TimeMs wait_ms, const std::stop_token& stop,
            Done<Result<std::vector<Delivery>>> done) override;
  void ack(const Reader& reader, std::span<const Lease> leases,
           Done<std::vector<Status>> done) override;
  void hide(const Reader& reader, const Lease& lease, TimeMs invisible_ms, Hiding hiding,
            Done<Result<Lease>> done) override;
  void dead_letter(const Reader& reader, const Lease& lease, Done<Status> done) override;

 private:
  void store(std::span<const Outgoing> messages, SendDone done);

  const BrokerServices& broker_;
  const keel::Caller caller_;
  Loop& loop_;
  SendQueue sends_{std::bind_front(&LocalMaster::store, this),
                   std::bind_front(&Loop::post, &loop_)};
  /// One for all of this transport's producers.
  SessionId session_;
};

}  // namespace keel::rpc
