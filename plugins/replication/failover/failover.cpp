// Replicas that choose their leader, and another when it fails, through etcd.

#include <fmt/core.h>

#include <array>
#include <keel/replication.hpp>
#include <memory>
#include <utility>

#include "common/address.hpp"
#include "failover/election_loop.hpp"

namespace keel::replication {
namespace {

constexpr auto settings = std::to_array<keel_setting>({
    {"id", KEEL_SETTING_INTEGER, nullptr,
     "This replica's number, which must be unique in its broker group. Required.", nullptr, 0,
     max_replica_id},
    {"listen", KEEL_SETTING_ADDRESS, R"("127.0.0.1:10912")",
     "The address on which this replica listens for the other replicas. If its host is 0.0.0.0, "
     "they connect to the host of broker.advertise."},
    etcd_members_setting,
    etcd_ca_setting,
    etcd_certificate_setting,
    etcd_private_key_setting,
    etcd_user_setting,
    etcd_password_setting,
    min_replicas_setting,
    ack_timeout_setting,
    {"lease", KEEL_SETTING_DURATION, R"("3s")",
     "How long a master that has stopped responding keeps its role, in whole seconds.", nullptr,
     2'000, 600'000},
});

Result<Address> address_for_others(Address listening, const std::string& advertise) {
  if (listening.host != "0.0.0.0" && listening.host != "::") return listening;
  const std::string_view host = split_address(advertise).host;
  if (!host.empty()) return Address{std::string{host}, listening.port};
  return Error{Cause::invalid_argument,
               fmt::format("other replicas cannot dial {}. Set listen to one address of this "
                           "machine, or set advertise under [broker].",
                           listening.text())};
}

class Failover final : public Replication {
 public:
  explicit Failover(Host host) : host_(host) {}

  Result<std::string> start(const ReplicationContext& context) override {
    Result<EtcdOptions> options = read_etcd_options(host_, context.tls);
    if (!options) return options.error();
    Etcd& etcd = etcd_.emplace(std::move(*options));
    // In routes, id 0 always means the leader, so replica 0 follows under another id.
    const std::int64_t id = host_.number("id");
    replica_ = std::make_unique<Replica>(host_, context, Leaders::elected, /*is_synchronous=*/true,
                                         id == 0 ? max_replica_id + 1 : id);
    if (const Status opened = replica_->open(); !opened) return opened.error();
    const Result<Address> listening = replica_->listen(Address::of_setting(host_, "listen"));
    if (!listening) return listening.error();
    const Result<Address> address = address_for_others(*listening, context.advertise);
    if (!address) return address.error();
    election_loop_ =
        std::make_unique<ElectionLoop>(*replica_, etcd, *address, Duration{host_.number("lease")});
    return listening->text();
  }

  void stored(Position end) override { replica_->stored(end); }
  void appended() override { replica_->appended(); }

  ReplicaState state() const override {
    ReplicaState state = replica_->state();
    state.elections = election_loop_->etcd_status();
    return state;
  }

  Result<std::uint32_t> transfer(std::optional<std::uint32_t> to) override {
    return election_loop_->transfer(to);
  }

  void prepare_to_stop() override { election_loop_->prepare_to_stop(); }

  void stop() override {
    election_loop_.reset();
    if (replica_) replica_->close();
  }

 private:
  Host host_;
  std::optional<Etcd> etcd_;
  std::unique_ptr<Replica> replica_;
  std::unique_ptr<ElectionLoop> election_loop_;
};

Result<std::unique_ptr<Replication>> create(Host host) {
  if (!host.find_number("id")) {
    return Error{Cause::invalid_argument,
                 "id is missing. Give each replica its own, as in id = 1."};
  }
  if (const Status usable = check_etcd_settings(host); !usable) return usable.error();
  return std::unique_ptr<Replication>{std::make_unique<Failover>(host)};
}

}  // namespace
}  // namespace keel::replication

const keel_plugin* keel_plugin_entry() {
  return keel::replication_plugin<keel::replication::create>(
      {.name = "failover",
       .version = KEEL_VERSION,
       .summary =
           "Replicates synchronously, and elects a new master through etcd when the master fails.",
       .settings = keel::replication::settings});
}
