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
class Housekeeper {
 public:
  Housekeeper(Host host, const StoreFolder& folder, Catalog& catalog, Syncer& syncer);
  Housekeeper(const Housekeeper&) = delete;
  Housekeeper& operator=(const Housekeeper&) = delete;
  ~Housekeeper();

  /// Once the log is synced that far, moves the run from the heap to a file.
  void store(RunPtr run);
  /// Deletes the files below the catalog's start. `expired` is released here, as unmapping a
  /// deleted segment takes long.
  void discard(LayoutPtr expired);

 private:
  void run();
  Status store_runs();
  Status delete_before(Position start);

  const Host host_;
  const StoreFolder& folder_;
  Catalog& catalog_;
  Syncer& syncer_;
  /// Only the thread uses it.
  std::vector<RunPtr> unstored_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<RunPtr> new_runs_;
  std::vector<LayoutPtr> expired_;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace keel::storage
