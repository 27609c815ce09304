// One broker alone: it always leads, and what it has stored is committed.

#include <keel/replication.hpp>
#include <memory>
#include <string>

namespace keel::standalone {
namespace {

class Standalone final : public Replication {
 public:
  Result<std::string> start(const ReplicationContext& context) override {
    broker_ = &context.broker;
    const Status led = broker_->lead({.epoch = context.storage.bounds().epoch + 1,
                                      .follows_loss = context.storage.traits().tail_may_be_lost,
                                      .rank = 1});
    if (!led) return led.error();
    return std::string{};
  }

  void stored(Position end) override { broker_->committed(end); }
  void appended() override {}
  void stop() override {}

 private:
  ReplicationListener* broker_ = nullptr;
};

Result<std::unique_ptr<Replication>> create(Host /*host*/) {
  return std::unique_ptr<Replication>{std::make_unique<Standalone>()};
}

}  // namespace
}  // namespace keel::standalone

const keel_plugin* keel_plugin_entry() {
  return keel::replication_plugin<keel::standalone::create>(
      {.name = "standalone", .version = KEEL_VERSION, .summary = "One broker with no replicas."});
}
