// [storage.faulty]: passes every call on to another storage, except those that it is set to fail.

#include <array>
#include <chrono>
#include <keel/storage.hpp>
#include <mutex>
#include <random>
#include <thread>

#include "common/forwarding_storage.hpp"

namespace keel::storage {
namespace {

/// Decides which calls fail. Sends and reads have separate generators, so that with one seed the
/// same sends fail however many reads come between them.
class FaultInjector {
 public:
  explicit FaultInjector(Host host) : host_(host) {}

  void start(const std::optional<Faults>& faults) {
    const auto setting = [&](const char* name) {
      return static_cast<std::int32_t>(host_.number(name));
    };
    const std::scoped_lock lock{mutex_};
    faults_ =
        faults.value_or(Faults{setting("send_errors"), setting("full_disk"), setting("read_errors"),
                               setting("send_delay"), setting("read_delay")});
    send_random_.seed(host_.number("seed"));
    read_random_.seed(~host_.number("seed"));
  }

  Status before_send() {
    std::unique_lock lock{mutex_};
    const bool is_full = happens(send_random_, faults_.full_disk);
    const bool fails = happens(send_random_, faults_.send_errors);
    delay(lock, faults_.send_delay_ms);
    if (is_full) return injected(Cause::no_space, "the disk is full");
    return fails ? injected(Cause::io, "cannot write") : Status{};
  }

  Status before_read() {
    std::unique_lock lock{mutex_};
    const bool fails = happens(read_random_, faults_.read_errors);
    delay(lock, faults_.read_delay_ms);
    return fails ? injected(Cause::io, "cannot read") : Status{};
  }

 private:
  static bool happens(std::mt19937_64& random, std::int32_t percent) {
    return static_cast<std::int32_t>(random() % 100) < percent;
  }

  /// It holds up its caller, as a slow disk does.
  static void delay(std::unique_lock<std::mutex>& lock, std::int32_t ms) {
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds{ms});
  }

  Error injected(Cause cause, const std::string& what) const {
    injected_.add();
    return {cause, what + ", because [storage.faulty] says so"};
  }

  const Host host_;
  const Counter injected_ =
      host_.counter("injected_faults", "Storage calls that failed on purpose.");
  std::mutex mutex_;
  Faults faults_;
  std::mt19937_64 send_random_;
  std::mt19937_64 read_random_;
};

class FaultyStorage final : public ForwardingStorage {
 public:
  FaultyStorage(Host host, std::unique_ptr<Storage> inner)
      : ForwardingStorage(std::move(inner)), injector_(host) {}

  Status inject(const std::optional<Faults>& faults) override {
    injector_.start(faults);
    return {};
  }

  Result<Position> append(const Append& append, std::span<Placement> placements) override {
    const Status outcome = append.may_use_reserve ? Status{} : injector_.before_send();
    return outcome ? ForwardingStorage::append(append, placements) : outcome.error();
  }
  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const override {
    const Status outcome = injector_.before_read();
    return outcome ? ForwardingStorage::read_queue(read, visit) : outcome.error();
  }
  Status read_at(Position position, FunctionRef<void(const Record&)> visit) const override {
    const Status outcome = injector_.before_read();
    return outcome ? ForwardingStorage::read_at(position, visit) : outcome;
  }
  Status find_by_key(const KeySearch& search, RecordVisitor visit) const override {
    const Status outcome = injector_.before_read();
    return outcome ? ForwardingStorage::find_by_key(search, visit) : outcome;
  }

 private:
  mutable FaultInjector injector_;
};

Result<std::unique_ptr<Storage>> wrap(Host host, std::unique_ptr<Storage> inner) {
  return {std::make_unique<FaultyStorage>(host, std::move(inner))};
}

constexpr auto settings = std::to_array<keel_setting>({
    {"wraps", KEEL_SETTING_TEXT, R"("memory")",
     "The storage that keeps the data. Its own table, if it has one, holds its settings."},
    {"seed", KEEL_SETTING_INTEGER, "1", "Decides which calls fail."},
    {"send_errors", KEEL_SETTING_INTEGER, "0", "The percentage of sends that fail to be written.",
     nullptr, 0, 100},
    {"full_disk", KEEL_SETTING_INTEGER, "0", "The percentage of sends that find the disk full.",
     nullptr, 0, 100},
    {"read_errors", KEEL_SETTING_INTEGER, "0", "The percentage of reads that fail.", nullptr, 0,
     100},
    {"send_delay", KEEL_SETTING_DURATION, R"("0ms")", "How long each send is held up.", nullptr, 0,
     Faults::max_delay_ms},
    {"read_delay", KEEL_SETTING_DURATION, R"("0ms")", "How long each read is held up.", nullptr, 0,
     Faults::max_delay_ms},
});

}  // namespace
}  // namespace keel::storage

const keel_plugin* keel_plugin_entry() {
  return keel::wrapping_storage_plugin<keel::storage::wrap>(
      {.name = "faulty",
       .version = KEEL_VERSION,
       .summary = "For tests: adds errors, delays and a full disk to another storage.",
       .settings = keel::storage::settings});
}
