// A master that the configuration names, and slaves that copy its log.

#include <fmt/core.h>

#include <array>
#include <functional>
#include <keel/replication.hpp>
#include <memory>
#include <optional>
#include <thread>

#include <limits>
#include "common/replica.hpp"
#include "master_slave/tail_recovery.hpp"

namespace keel::replication {
namespace {

constexpr auto settings = std::to_array<keel_setting>({
    {"mode", KEEL_SETTING_TEXT, R"("sync")",
     "With sync, the master waits for its slaves before it acknowledges a send. With async, it "
     "does not wait.",
     "async|sync"},
    {"id", KEEL_SETTING_INTEGER, "0",
     "This replica's number. The master has 0, and each slave has a different number of its own.",
     nullptr, 0, max_replica_id},
    {"listen", KEEL_SETTING_ADDRESS, R"("127.0.0.1:10912")",
     "The address on which the master listens for its slaves. A slave does not use it."},
    {"master", KEEL_SETTING_ADDRESS, nullptr,
     "The address on which the master listens for its slaves. Set it on each slave."},
    min_replicas_setting,
    ack_timeout_setting,
});

/// How long a master with a sound store gives its slaves to show that they have more.
constexpr Duration slave_report_time{500};
constexpr Duration retry_pause{1'000};

class MasterSlave final : public Replication {
 public:
  explicit MasterSlave(Host host) : host_(host) {}

  Result<std::string> start(const ReplicationContext& context) override {
    const std::int64_t id = host_.number("id");
    replica_ =
        std::make_unique<Replica>(host_, context, Leaders::named, host_.text("mode") == "sync",
                                  id == 0 ? std::nullopt : std::optional{id});
    if (const Status opened = replica_->open(); !opened) return opened.error();
    if (id == 0) return start_master();
    replica_->follow({Address::of_setting(host_, "master")});
    return std::string{};
  }

  void stored(Position end) override { replica_->stored(end); }
  void appended() override { replica_->appended(); }
  ReplicaState state() const override { return replica_->state(); }

  void stop() override {
    thread_ = {};
    replica_->close();
  }

 private:
  /// The members of the log's last in-sync set that can be slaves of this master.
  Members slaves_in(const Memo& memo) const {
    const ReplicaContext& shared = replica_->context();
    Members slaves = shared.rules.is_synchronous ? memo.in_sync : Members{};
    std::erase_if(slaves, [&](Member m) { return m.id == 0 || m.store == shared.self.store; });
    return slaves;
  }

  Result<std::string> start_master() {
    const Result<Memo> memo = replica_->context().memo();
    if (!memo) return memo.error();
    const Members slaves = slaves_in(*memo);
    is_unbroken_ = replica_->is_unbroken(*memo);
    recovery_ = std::make_unique<TailRecovery>(*replica_, slaves);
    const Result<Address> address =
        replica_->listen(Address::of_setting(host_, "listen"),
                         std::bind_front(&TailRecovery::handle_slave, recovery_.get()));
    if (!address) return address.error();

    if (recovery_->wait({}, slave_report_time) || is_unbroken_) {
      if (const Status led = lead(); !led) return led.error();
    } else {
      host_.warn(fmt::format(
          "this store may have lost its last records, so it serves nothing until it has heard from "
          "a slave that was in sync (id {}). If none is left, start once with mode = \"async\".",
          list_ids(slaves)));
    }
    thread_ = std::jthread{std::bind_front(&MasterSlave::run, this)};
    return address->text();
  }

  Status lead() {
    const bool is_confirmed_complete = recovery_->finish();
    const ReplicaContext& shared = replica_->context();
    const Result<Memo> memo = shared.memo();
    if (!memo) return memo.error();
    Members in_sync = slaves_in(*memo);
    in_sync.insert(shared.self);
    const Epoch last = shared.storage.bounds().epoch;
    const std::uint64_t promotions =
        (last / epochs_per_promotion) + (replica_->receiver().has_followed() ? 1 : 0);
    if (promotions >= std::numeric_limits<Epoch>::max() / epochs_per_promotion) {
      return Error{
          Cause::limit_reached,
          fmt::format("a log can have {} promotions. Use [replication.failover].", promotions - 1)};
    }
    const auto rank = static_cast<Epoch>((promotions * epochs_per_promotion) + 1);
    return replica_->lead(std::max(last + 1, rank), std::move(in_sync),
                          !is_unbroken_ && !is_confirmed_complete, rank);
  }

  void run(const std::stop_token& stop) {
    ReplicaContext& shared = replica_->context();
    RetryLog retry_log{host_};
    // The set must survive a power cut, because it says which slave has any records that the master
    // loses.
    const auto keep = [&](const Members&) { return shared.sync(shared.storage.bounds().end); };
    while (!stop.stop_requested()) {
      const std::shared_ptr<Leader> leader = replica_->leader();
      if (!leader && !recovery_->wait(stop, retry_pause)) continue;
      if (const Status done = leader ? leader->record(keep) : lead(); !done) {
        retry_log.add("cannot lead the slaves: " + done.error().message);
      }
      shared.role_check.wait_for(stop, retry_pause);
    }
  }

  Host host_;
  std::unique_ptr<Replica> replica_;
  std::unique_ptr<TailRecovery> recovery_;
  bool is_unbroken_ = false;
  std::jthread thread_;
};

Result<std::unique_ptr<Replication>> create(Host host) {
  const std::int64_t id = host.number("id");
  if (id == 0 && host.find_text("master")) {
    return Error{Cause::invalid_argument,
                 "id 0 is the master, which follows nobody. Give this slave an id of 1 or more, or "
                 "remove master."};
  }
  if (id != 0 && !host.find_text("master")) {
    return Error{Cause::invalid_argument,
                 fmt::format("id {} makes this a slave. Set master to the host:port on which the "
                             "master listens for replicas.",
                             id)};
  }
  return std::unique_ptr<Replication>{std::make_unique<MasterSlave>(host)};
}

}  // namespace
}  // namespace keel::replication

const keel_plugin* keel_plugin_entry() {
  return keel::replication_plugin<keel::replication::create>(
      {.name = "master_slave",
       .version = KEEL_VERSION,
       .summary = "A fixed master, with slaves that copy its log and serve reads.",
       .settings = keel::replication::settings});
}
