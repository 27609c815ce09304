// The slow file work, on a thread of its own: writing runs, and deleting what has expired.
#pragma once

#include <condition_variable>
#include <keel/host.hpp>
#include <mutex>
#include <thread>
#include <vector>

#include "commitlog/store_folder.hpp"
#include "commitlog/syncer.hpp"
#include "common/catalog.hpp"

namespace keel::storage {

/// Ownership: destroying it finishes the work that it was given.
/// Threading: any thread.
/// Failure: it is logged, and tried again with the next piece of work.
class FileWorker {
 public:
  FileWorker(Host host, const StoreFolder& folder, Catalog& catalog, Syncer& syncer);
  FileWorker(const FileWorker&) = delete;
  FileWorker& operator=(const FileWorker&) = delete;
  ~FileWorker();

  /// Once the log is synced that far, moves the run from the heap to a file.
  void store(RunPtr run);
  /// Deletes the files below the catalog's start. `expired` is released here, as unmapping a
  /// deleted segment takes long.
  void discard(LayoutPtr expired);
  /// Waits until it has tried all that it was given, then gives up on the runs that it could not
  /// store and that end at or past `forget_from`.
  void drain(Position forget_from = end_of_log);

 private:
  void run();
  void work(Position start, bool has_expired);
  bool has_work_locked() const { return !new_runs_.empty() || !expired_.empty(); }
  Status store_runs();
  Status delete_before(Position start);

  const Host host_;
  const StoreFolder& folder_;
  Catalog& catalog_;
  Syncer& syncer_;
  /// Only the thread uses this while it is busy. The mutex guards it otherwise.
  std::vector<RunPtr> unstored_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable drained_;
  std::vector<RunPtr> new_runs_;
  std::vector<LayoutPtr> expired_;
  bool busy_ = false;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace keel::storage
