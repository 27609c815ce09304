#pragma once

#include <memory>

#include "client/channel.hpp"
#include "cluster/expiring_cache.hpp"
#include "cluster/master.hpp"

namespace keel::rpc {

/// A master on another node, reached over Remoting: Keel's, or Apache's from 5.0 on.
class RemoteMaster final : public Master, public std::enable_shared_from_this<RemoteMaster> {
 public:
  RemoteMaster(const MasterAddress& origin, client::EventLoop& loop, Host host, const Guard& guard,
               OnCheck on_check);

  /// Fails what is in flight, and all that follows.
  void close() { channel_->close(); }

  bool is_up() const override { return channel_->is_up(); }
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
  /// Gives `done` what `read` makes of the reply, or the error that kept it from coming.
  void ask(const auto& request, auto read, auto done, TimeMs hold_ms = 0);

  void pop(const ReceiveRequest& wanted, const GroupRules& rules, TimeMs wait_ms,
           Done<Result<std::vector<Delivery>>> done);
  void ack_one(const Reader& reader, const Lease& lease, Done<Status> done);

  Host host_;
  std::shared_ptr<client::Channel> channel_;
  ExpiringCache<TopicConfig> topics_;
  ExpiringCache<GroupRules> groups_;
};

}  // namespace keel::rpc
