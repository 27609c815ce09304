// One broker alone: it always leads, and what it has stored is committed.

#include <keel/replication.hpp>
#include <memory>

namespace keel::standalone {
namespace {

class Standalone final : public Replication {
 public:
  Status start(Storage& storage, ReplicationListener& listener) override {
    listener_ = &listener;
    return listener.lead(storage.bounds().epoch + 1);
  }

  void stored(Position end) override { listener_->committed(end); }

  void stop() override {}

 private:
  ReplicationListener* listener_ = nullptr;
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
