#pragma once

#include <keel/storage.hpp>
#include <mutex>
#include <random>

namespace keel::storage {

/// Decides which calls fail. Each kind of call has a generator of its own, so that with one seed
/// the same sends fail however many reads come between them.
///
/// Threading: any thread.
class FaultInjector {
 public:
  explicit FaultInjector(Host host) : host_(host) {}

  /// Nothing stands for the faults in the settings.
  void start(const std::optional<Faults>& faults);

  Status before_append(const Append& append);
  Status before_sync();

  /// Whether a read's fate depends on its topic, which only its first record tells.
  bool aims_at_a_topic() const;
  Status before_read(std::string_view first_payload = {});

 private:
  struct Calls {
    std::mt19937_64 random{1};
    std::int64_t count = 0;

    bool happens(std::int32_t percent) { return std::cmp_less(random() % 100, percent); }
  };

  // These need the lock.
  bool is_aimed_at(std::string_view payload) const;
  bool is_aimed_at(const Append& append) const;
  /// Counts the call.
  bool is_chosen(Calls& calls) const { return ++calls.count == faults_.nth || faults_.nth == 0; }

  Error injected(Cause cause, const std::string& what) const;

  const Host host_;
  const Counter injected_ =
      host_.counter("injected_faults", "Storage calls that failed on purpose.");
  mutable std::mutex mutex_;
  Faults faults_;
  Calls sends_;
  Calls reads_;
  Calls syncs_;
  /// A send that the faults aim at has been appended since the last sync.
  bool has_unsynced_send_ = false;
  /// A failed sync is final, as on a real disk.
  Status sync_health_;
};

}  // namespace keel::storage
