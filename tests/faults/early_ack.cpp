// The failover plugin with a bug planted for the checker to catch: a leader acknowledges and
// delivers what it alone has stored.

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <keel/replication.hpp>
#include <memory>
#include <utility>

namespace keel::faults {
namespace {

/// Stands between the real plugin and the broker.
class EarlyAck final : public Replication, private ReplicationListener {
 public:
  explicit EarlyAck(std::unique_ptr<Replication> real) : real_(std::move(real)) {}

  Result<std::string> start(const ReplicationContext& context) override {
    broker_ = &context.broker;
    return real_->start({.storage = context.storage,
                         .broker = *this,
                         .cluster = context.cluster,
                         .name = context.name,
                         .advertise = context.advertise,
                         .secret = context.secret,
                         .second_secret = context.second_secret,
                         .tls = context.tls});
  }

  void stored(Position end) override {
    real_->stored(end);
    if (leads_) broker_->committed(end);  // The bug.
  }

  void appended() override { real_->appended(); }
  void stop() override { real_->stop(); }
  ReplicaState state() const override { return real_->state(); }

 private:
  Status lead(const Leadership& leadership) override {
    const Status status = broker_->lead(leadership);
    leads_ = status.ok();
    return status;
  }

  void follow(std::optional<std::int64_t> slave_id) override {
    leads_ = false;
    broker_->follow(slave_id);
  }

  // A refusal for want of replicas would hide the bug.
  void admit(Status /*admission*/) override {}

  void committed(Position end) override { broker_->committed(end); }
  std::optional<std::string> memo() const override { return broker_->memo(); }
  Result<LogSpan> keep_memo(std::string_view memo) override { return broker_->keep_memo(memo); }
  Status copy(std::string_view appends) override { return broker_->copy(appends); }
  Status truncate(Position end) override { return broker_->truncate(end); }
  Status restart_at(Position start) override { return broker_->restart_at(start); }
  std::optional<std::string> client_address() const override { return broker_->client_address(); }
  void forward_to(std::string_view leader_address) override { broker_->forward_to(leader_address); }

  std::unique_ptr<Replication> real_;
  ReplicationListener* broker_ = nullptr;
  std::atomic<bool> leads_ = false;
};

/// Found through this library's run path.
const keel_plugin& real_plugin() {
  void* const library = dlopen("replication_failover.so", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    std::cerr << dlerror() << '\n';
    std::abort();
  }
  return *reinterpret_cast<decltype(&keel_plugin_entry)>(dlsym(library, "keel_plugin_entry"))();
}

Result<std::unique_ptr<Replication>> create(Host host) {
  auto real = static_cast<const Factory<Replication>*>(real_plugin().table)->create(host);
  if (!real) return real.error();
  return std::unique_ptr<Replication>{std::make_unique<EarlyAck>(std::move(*real))};
}

}  // namespace
}  // namespace keel::faults

const keel_plugin* keel_plugin_entry() {
  const keel_plugin& real = keel::faults::real_plugin();
  return keel::replication_plugin<keel::faults::create>(
      {.name = real.name,
       .version = real.version,
       .summary = "Failover, with a planted bug.",
       .settings = {real.settings, real.setting_count}});
}
