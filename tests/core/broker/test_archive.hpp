#pragma once

#include <atomic>
#include <functional>
#include <keel/archive.hpp>
#include <map>
#include <thread>

#include "support/plugin_rig.hpp"
#include "support/results.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {

/// The real [archive.folder] in a folder of its own. A test counts its calls and makes them fail.
class TestArchive final : public Archive {
 public:
  using Sizes = std::map<std::string, std::uint64_t>;

  ArchiveTraits traits() const override { return inner_->traits(); }

  Status put(std::string_view name, std::string_view bytes) override {
    if (is_down) return outage();
    Status stored = inner_->put(name, bytes);
    if (!stored || bytes.empty()) return stored;
    ++uploads;
    return after_upload ? after_upload() : stored;
  }

  Result<std::string> read(std::string_view name, std::uint64_t offset, std::size_t size) override {
    if (std::this_thread::get_id() == watched_thread.load()) ++reads_on_watched_thread;
    ++reads;
    is_frozen.wait(true);
    if (is_down) return outage();
    read_bytes += size;
    return inner_->read(name, offset, size);
  }

  Status list(std::string_view prefix, FunctionRef<void(const ListedObject&)> visit) override {
    return is_down ? outage() : inner_->list(prefix, visit);
  }

  Status remove(std::string_view name) override {
    return is_down ? outage() : inner_->remove(name);
  }

  void interrupt() override { thaw(); }

  void thaw() {
    is_frozen = false;
    is_frozen.notify_all();
  }

  // The rest are the test's own access. It is not counted, and it works during an outage.

  /// Without the markers, which are empty.
  Sizes objects() {
    Sizes sizes;
    must(inner_->list("", [&](const ListedObject& object) {
      if (object.size > 0) sizes.emplace(object.name, object.size);
    }));
    return sizes;
  }

  std::string content(const std::string& name) {
    return must(inner_->read(name, 0, objects().at(name)));
  }

  std::vector<std::string> objects_holding(std::string_view text) {
    std::vector<std::string> names;
    for (const auto& [name, size] : objects()) {
      if (must(inner_->read(name, 0, size)).find(text) != std::string::npos) names.push_back(name);
    }
    return names;
  }

  void lose(const std::string& name) { must(inner_->remove(name)); }

  void replace(const std::string& name, std::string_view bytes) {
    lose(name);
    must(inner_->put(name, bytes));
  }

  static Error outage() { return {Cause::io, "the test has cut the archive off"}; }

  std::atomic<bool> is_down = false;
  /// Reads wait while it is set.
  std::atomic<bool> is_frozen = false;
  /// Runs once an object is stored, and gives the outcome of its `put`.
  std::function<Status()> after_upload;
  std::atomic<std::thread::id> watched_thread;

  std::atomic<int> uploads = 0;
  std::atomic<int> reads = 0;
  std::atomic<int> reads_on_watched_thread = 0;
  std::atomic<std::uint64_t> read_bytes = 0;

 private:
  PluginRig rig_;
  TempDir folder_;
  std::unique_ptr<Archive> inner_ =
      must(rig_.create<Archive>("archive.folder", "path = '" + folder_.path().string() + "'"));
};

}  // namespace keel::test
