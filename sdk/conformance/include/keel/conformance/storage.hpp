// Checks a storage plugin against <keel/storage.hpp>.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <keel/conformance/storage_driver.hpp>
#include <keel/storage.hpp>
#include <memory>

namespace keel::conformance {

/// The place where one test's storage lives. It starts empty, and outlives what it opens. A test
/// may have two at once.
class StorageRig {
 public:
  /// The limit on size to give the storage. Nothing may expire by age.
  static constexpr std::uint64_t retention_bytes = std::uint64_t{512} << 10;

  virtual ~StorageRig() = default;

  /// The storage that this returned before has been destroyed by then.
  virtual Result<std::unique_ptr<Storage>> open() = 0;
  /// Whether `open` finds what the storage before it held.
  virtual bool persistent() const = 0;
  /// How many storages wrap the one that keeps the data. Each may add `max_wrapper_bytes` to a
  /// record.
  virtual std::size_t wrappers() const { return 0; }
  /// The time on the storage's clock.
  virtual TimeMs now_ms() const = 0;
  /// Changes the stored payload of a record that is being visited, behind the storage's back.
  /// False if it cannot be reached. Under a wrapper, the stored payload may differ from this one.
  virtual bool damage(const Record& record) = 0;
};

using MakeStorageRig = std::function<std::unique_ptr<StorageRig>()>;

template <typename Rig>
std::unique_ptr<StorageRig> storage_rig() {
  return std::make_unique<Rig>();
}

/// A second storage, in a rig of its own.
struct Replica : StorageDriver {
  explicit Replica(const MakeStorageRig& make) : rig(make()) {
    time = rig->now_ms();
    storage = value_of(rig->open());
  }
  ~Replica() { storage.reset(); }

  std::unique_ptr<StorageRig> rig;
};

class StorageConformance : public testing::TestWithParam<MakeStorageRig>, protected StorageDriver {
 protected:
  StorageConformance() : rig(GetParam()()) {
    time = rig->now_ms();
    reopen();
  }
  ~StorageConformance() override { storage.reset(); }

  /// False if that changed nothing, as when a storage compresses, or hands out copies.
  bool damage(Position position) {
    std::string sound;
    bool reached = false;
    require(storage->read_at(position, [&](const Record& record) {
      sound = record.payload;
      reached = rig->damage(record);
    }));
    const Result<std::string> now = payload_at(position);
    return reached && (!now || *now != sound);
  }

  void reopen() {
    storage.reset();
    storage = value_of(rig->open());
  }

  std::unique_ptr<StorageRig> rig;
};

}  // namespace keel::conformance
