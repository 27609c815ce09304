// A lone broker's replication, which goes wrong in the way that its setting names.
#include <array>
#include <keel/replication.hpp>
#include <thread>

namespace {

class Broken final : public keel::Replication {
 public:
  explicit Broken(std::string_view flaw) : flaw_(flaw) {}

  keel::Result<std::string> start(const keel::ReplicationContext& context) override {
    broker_ = &context.broker;
    storage_ = &context.storage;
    if (flaw_ == "never_leads") return std::string{};
    const keel::Epoch epoch = flaw_ == "reuses_its_epoch" ? 1 : storage_->bounds().epoch + 1;
    if (const keel::Status led = broker_->lead({.epoch = epoch}); !led) return led.error();
    return std::string{};
  }

  void stored(keel::Position end) override {
    if (flaw_ == "calls_back") broker_->memo();
    if (flaw_ != "never_commits") broker_->committed(end);
  }

  void appended() override {
    if (flaw_ == "commits_early") broker_->committed(storage_->bounds().end);
  }

  void stop() override {
    if (flaw_ != "goes_on") return;
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
        broker_->log_time();
      }
    }};
  }

 private:
  std::string_view flaw_;
  keel::ReplicationListener* broker_ = nullptr;
  keel::Storage* storage_ = nullptr;
  std::jthread thread_;
};

keel::Result<std::unique_ptr<keel::Replication>> create(keel::Host host) {
  return {std::make_unique<Broken>(host.text("flaw"))};
}

constexpr std::array settings{keel_setting{"flaw", KEEL_SETTING_TEXT, R"("none")", "Which."}};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::replication_plugin<create>(
      {.name = "broken", .version = "1", .summary = "Fails.", .settings = settings});
}
