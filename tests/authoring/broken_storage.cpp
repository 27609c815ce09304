// Wraps another storage, and goes wrong in the way that its setting names.
#include <array>
#include <keel/forwarding_storage.hpp>

namespace {

class Broken final : public keel::ForwardingStorage {
 public:
  Broken(std::string_view flaw, std::unique_ptr<keel::Storage> inner)
      : ForwardingStorage(std::move(inner)), flaw_(flaw) {}

  void drop_queue(keel::QueueKey queue) override {
    if (flaw_ != "keeps_dropped_queues") ForwardingStorage::drop_queue(queue);
  }

 private:
  std::string_view flaw_;
};

keel::Result<std::unique_ptr<keel::Storage>> wrap(keel::Host host,
                                                  std::unique_ptr<keel::Storage> inner) {
  return {std::make_unique<Broken>(host.text("flaw"), std::move(inner))};
}

constexpr std::array settings{keel_setting{"wraps", KEEL_SETTING_TEXT, R"("memory")", "Which."},
                              keel_setting{"flaw", KEEL_SETTING_TEXT, R"("none")", "Which."}};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::wrapping_storage_plugin<wrap>(
      {.name = "broken", .version = "1", .summary = "Fails.", .settings = settings});
}
