// [storage.faulty]: passes every call on to another storage, except those that it is set to fail.

#include <array>
#include <keel/forwarding_storage.hpp>

#include "faulty/fault_injector.hpp"

namespace keel::storage {
namespace {

class FaultyStorage final : public ForwardingStorage {
 public:
  FaultyStorage(Host host, std::unique_ptr<Storage> inner)
      : ForwardingStorage(std::move(inner)), injector_(host) {}

  StorageTraits traits() const override {
    StorageTraits traits = ForwardingStorage::traits();
    // A storage with no disk is never synced, so no sync of it could be made to fail.
    traits.needs_sync |= !space().has_value();
    return traits;
  }

  Status inject(const std::optional<Faults>& faults) override {
    if (faults && faults->sync_errors > 0 && !traits().needs_sync) {
      return Error{Cause::invalid_argument,
                   R"(no send waits for a sync of this storage. Set flush = "sync" for it.)"};
    }
    injector_.start(faults);
    return {};
  }

  Result<Position> append(const Append& append, std::span<Placement> placements) override {
    const Status outcome = injector_.before_append(append);
    return outcome ? ForwardingStorage::append(append, placements) : outcome.error();
  }
  void sync(Position end, std::function<void(Status)> done) override {
    const Status outcome = injector_.before_sync();
    outcome ? ForwardingStorage::sync(end, std::move(done)) : done(outcome);
  }
  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const override {
    return read_or_fail(
        visit, [&](RecordVisitor each) { return ForwardingStorage::read_queue(read, each); });
  }
  Status read_at(Position position, FunctionRef<void(const Record&)> visit) const override {
    const auto visit_one = [&](const Record& record) {
      visit(record);
      return Visit::stop;
    };
    return read_or_fail(visit_one, [&](RecordVisitor each) {
      return ForwardingStorage::read_at(position, [&](const Record& record) { each(record); });
    });
  }
  Status find_by_key(const KeySearch& search, RecordVisitor visit) const override {
    return read_or_fail(
        visit, [&](RecordVisitor each) { return ForwardingStorage::find_by_key(search, each); });
  }

 private:
  template <typename Read>
  std::invoke_result_t<Read, RecordVisitor> read_or_fail(RecordVisitor visit,
                                                         const Read& read) const {
    std::optional<Status> fate;
    if (!injector_.aims_at_a_topic()) fate = injector_.before_read();
    if (fate && !*fate) return fate->error();
    auto outcome = read([&](const Record& record) {
      if (!fate) fate = injector_.before_read(record.payload);
      return *fate ? visit(record) : Visit::stop;
    });
    if (fate && !*fate) return fate->error();
    return outcome;
  }

  mutable FaultInjector injector_;
};

Result<std::unique_ptr<Storage>> wrap(Host host, std::unique_ptr<Storage> inner) {
  return {std::make_unique<FaultyStorage>(host, std::move(inner))};
}

constexpr auto settings = std::to_array<keel_setting>({
    {"wraps", KEEL_SETTING_TEXT, R"("memory")",
     "The storage plugin that keeps the data. To change that plugin's settings, give it its own "
     "table."},
    {"seed", KEEL_SETTING_INTEGER, "1", "The seed for the random choice of which calls fail."},
    {"send_errors", KEEL_SETTING_INTEGER, "0", "The percentage of sends that fail to be written.",
     nullptr, 0, 100},
    {"full_disk", KEEL_SETTING_INTEGER, "0", "The percentage of sends that find the disk full.",
     nullptr, 0, 100},
    {"read_errors", KEEL_SETTING_INTEGER, "0", "The percentage of reads that fail.", nullptr, 0,
     100},
    {"send_delay", KEEL_SETTING_DURATION, R"("0ms")", "How long each send is delayed.", nullptr, 0,
     Faults::max_delay_ms},
    {"read_delay", KEEL_SETTING_DURATION, R"("0ms")", "How long each read is delayed.", nullptr, 0,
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
