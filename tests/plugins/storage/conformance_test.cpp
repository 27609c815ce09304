#include <keel/conformance/storage.hpp>
#include <string>

#include "plugins/storage/commitlog_store.hpp"

namespace keel::conformance {
namespace {

std::string retention_setting() {
  return "retention_size = '" + std::to_string(StorageRig::retention_bytes / test::kib) + "KiB'\n";
}

class MemoryRig final : public StorageRig {
 public:
  Result<std::unique_ptr<Storage>> open() override {
    return plugins_.create<Storage>("storage.memory", retention_setting());
  }
  bool persistent() const override { return false; }
  TimeMs now_ms() const override { return plugins_.now_ms(); }
  bool damage(const Record& record) override {
    const_cast<char&>(record.payload.front()) ^= 1;
    return true;
  }

 private:
  test::PluginRig plugins_;
};

class CommitLogRig final : public StorageRig {
 public:
  Result<std::unique_ptr<Storage>> open() override {
    return store_.try_open(retention_setting() + std::string(test::small_files));
  }
  bool persistent() const override { return true; }
  TimeMs now_ms() const override { return store_.plugins.now_ms(); }
  bool damage(const Record& record) override {
    const std::string segment = test::read_file(store_.files_in("log").front());
    store_.flip_bit_at(segment.find(record.payload, record.position));
    return true;
  }

 private:
  test::CommitLogStore store_;
};

INSTANTIATE_TEST_SUITE_P(Memory, StorageConformance, testing::Values(storage_rig<MemoryRig>));
INSTANTIATE_TEST_SUITE_P(CommitLog, StorageConformance, testing::Values(storage_rig<CommitLogRig>));

}  // namespace
}  // namespace keel::conformance
