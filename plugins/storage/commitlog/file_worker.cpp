#include "commitlog/file_worker.hpp"

#include <pthread.h>

#include <utility>

namespace keel::storage {
namespace {

/// Oldest first and durably, so that a power cut leaves no gap.
Status remove_before(const NumberedFiles& files, Position limit) {
  const auto positions = files.list();
  if (!positions) return positions.error();
  for (const Position position : *positions) {
    if (position >= limit) break;
    Status status = remove_file(files.path(position));
    if (status) status = sync_folder(files.folder());
    if (!status) return status;
  }
  return {};
}

}  // namespace

FileWorker::FileWorker(Host host, const StoreFolder& folder, Catalog& catalog, Syncer& syncer)
    : host_(host), folder_(folder), catalog_(catalog), syncer_(syncer), thread_([this] {
        run();
      }) {}

FileWorker::~FileWorker() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void FileWorker::store(RunPtr run) {
  const std::scoped_lock lock(mutex_);
  new_runs_.push_back(std::move(run));
  wake_.notify_one();
}

void FileWorker::discard(LayoutPtr expired) {
  const std::scoped_lock lock(mutex_);
  expired_.push_back(std::move(expired));
  wake_.notify_one();
}

void FileWorker::drain(Position forget_from) {
  std::unique_lock lock(mutex_);
  drained_.wait(lock, [&] { return !busy_ && !has_work_locked(); });
  std::erase_if(unstored_, [&](const RunPtr& run) { return run->extent().end >= forget_from; });
}

void FileWorker::run() {
  pthread_setname_np(pthread_self(), "keel-housekeep");
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || has_work_locked(); });
    if (!has_work_locked()) return;
    // Read under the lock, so that the run which ends there is among those taken.
    const Position start = catalog_.bounds().start;
    for (RunPtr& run : std::exchange(new_runs_, {})) unstored_.push_back(std::move(run));
    std::vector<LayoutPtr> expired = std::exchange(expired_, {});
    busy_ = true;
    lock.unlock();

    work(start, !expired.empty());
    expired.clear();

    lock.lock();
    busy_ = false;
    drained_.notify_all();
  }
}

void FileWorker::work(Position start, bool has_expired) {
  std::erase_if(unstored_, [&](const RunPtr& run) { return run->extent().end < start; });
  if (const Status stored = store_runs(); !stored) {
    host_.warn("the index stays in memory for now: " + stored.error().message);
  }
  if (const Status deleted = has_expired ? delete_before(start) : Status(); !deleted) {
    host_.warn("expired files stay on disk for now: " + deleted.error().message);
  }
}

Status FileWorker::store_runs() {
  while (!unstored_.empty()) {
    const Run& run = *unstored_.front();
    if (Status synced = syncer_.sync_and_wait(run.extent().end); !synced) return synced;
    const Result<RunPtr> stored = folder_.store_run(run);
    if (!stored) return stored.error();
    catalog_.replace_run(*stored);
    unstored_.erase(unstored_.begin());
  }
  return {};
}

Status FileWorker::delete_before(Position start) {
  // The snapshot that lets these segments go must be durable first. So must the name of the last
  // segment, which may be all that is left to say where the log ends.
  Status status = syncer_.sync_and_wait(end_of_log);
  if (status) status = sync_folder(folder_.segments().folder());
  if (status) status = syncer_.move_start(start);
  if (status) status = remove_before(folder_.segments(), start);
  // The run that ends at the start stays: it knows where each queue starts.
  if (status) status = remove_before(folder_.runs(), start);
  return status;
}

}  // namespace keel::storage
