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
    {"id", KEEL_SETTING_INTEGER, nullptr, "This replica's own number. Required.", nullptr, 0,
     max_replica_id},
    {"listen", KEEL_SETTING_ADDRESS, R"("127.0.0.1:10912")",
     "Where the other replicas reach this one. For 0.0.0.0, they dial the host of "
     "broker.advertise."},
    {"etcd", KEEL_SETTING_LIST, R"(["127.0.0.1:2379"])", "The host:port of each etcd member."},
    min_replicas_setting,
    ack_timeout_setting,
    {"lease", KEEL_SETTING_DURATION, R"("3s")",
     "How long a silent leader keeps its place, in whole seconds.", nullptr, 2'000, 600'000},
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
  Failover(Host host, std::vector<Address> etcd) : host_(host), etcd_(std::move(etcd)) {}

  Result<std::string> start(const ReplicationContext& context) override {
    // In routes, id 0 always means the leader, so replica 0 follows under another id.
    const std::int64_t id = host_.number("id");
    replica_ = std::make_unique<Replica>(host_, context, /*is_synchronous=*/true,
                                         id == 0 ? max_replica_id + 1 : id);
    if (const Status opened = replica_->open(); !opened) return opened.error();
    const Result<Address> listening = replica_->listen(Address::of_setting(host_, "listen"));
    if (!listening) return listening.error();
    const Result<Address> address = address_for_others(*listening, context.advertise);
    if (!address) return address.error();
    election_loop_ =
        std::make_unique<ElectionLoop>(*replica_, etcd_, *address, Duration{host_.number("lease")});
    return listening->text();
  }

  void stored(Position end) override { replica_->stored(end); }
  void appended() override { replica_->appended(); }

  void stop() override {
    election_loop_.reset();
    replica_->close();
  }

 private:
  Host host_;
  std::vector<Address> etcd_;
  std::unique_ptr<Replica> replica_;
  std::unique_ptr<ElectionLoop> election_loop_;
};

Result<std::unique_ptr<Replication>> create(Host host) {
  if (!host.find_number("id")) {
    return Error{Cause::invalid_argument,
                 "id is missing. Give each replica its own, as in id = 1."};
  }
  std::vector<Address> etcd;
  for (const std::string_view text : host.texts("etcd")) {
    Result<Address> member = Address::parse(text);
    if (!member) return Error{Cause::invalid_argument, "etcd: " + member.error().message};
    etcd.push_back(std::move(*member));
  }
  if (etcd.empty()) {
    return Error{Cause::invalid_argument,
                 R"(etcd is empty. List its members, as in ["10.0.0.5:2379"].)"};
  }
  return std::unique_ptr<Replication>{std::make_unique<Failover>(host, std::move(etcd))};
}

}  // namespace
}  // namespace keel::replication

const keel_plugin* keel_plugin_entry() {
  return keel::replication_plugin<keel::replication::create>(
      {.name = "failover",
       .version = KEEL_VERSION,
       .summary = "Sync replication, with a new leader chosen through etcd when one fails.",
       .settings = keel::replication::settings});
}
