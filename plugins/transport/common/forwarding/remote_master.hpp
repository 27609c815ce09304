#pragma once

#include <atomic>
#include <keel/host.hpp>
#include <memory>

#include <keel/services/master.hpp>
#include "client/channel.hpp"
#include "common/forwarding/expiring_cache.hpp"

namespace keel::transport {

/// A master on another node, reached over Remoting: Keel's, or Apache's from 5.0 on.
class RemoteMaster final : public Master, public std::enable_shared_from_this<RemoteMaster> {
 public:
  /// [any thread] One of this node's consumers has lost a lite topic.
  using OnUnsubscribe = std::function<void(const std::string& client_id, std::string_view name)>;

  /// Requests are signed unless the credentials' user is empty. With no `tls`, it uses plain text.
  RemoteMaster(const MasterAddress& origin, client::EventLoop& loop, Host host,
               client::Duration longest_silence, const Credentials& credentials, OnCheck on_check,
               OnUnsubscribe on_unsubscribe = {}, security::TlsProvider tls = {});

  bool is_up() const override { return channel_->is_up(); }
  void close() override { channel_->close(); }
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
  void list_member(std::uint64_t key, const Member& member) override;
  void unlist_member(std::uint64_t key) override;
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
  /// Gives `done` what `read` makes of the reply, or the error that kept it from coming.
  void ask(const auto& request, auto read, auto done, TimeMs hold_ms = 0);

  void pass_on(std::string_view group, std::string_view topic, const FilterExpression& filter,
               std::optional<bool> is_fifo, const Done<Status>& done);
  void pop(const ReceiveRequest& receive, const GroupRules& rules, TimeMs wait_ms,
           Done<Result<std::vector<Delivery>>> done);
  void copy_and_ack(const ReadPermit& permit, const Lease& lease, Done<Status> done);
  void ack_one(const ReadPermit& permit, const Lease& lease, Done<Status> done);

  Host host_;
  std::shared_ptr<client::Channel> channel_;
  ExpiringCache<TopicConfig> topics_;
  /// For receives.
  ExpiringCache<GroupRules> groups_;
  /// False once it has turned down Keel's own request, as Apache's brokers do.
  std::atomic<bool> takes_subscriptions_ = true;
};

}  // namespace keel::transport
