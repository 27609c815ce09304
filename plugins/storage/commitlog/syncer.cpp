#include "commitlog/syncer.hpp"

#include <pthread.h>

#include <algorithm>
#include <future>
#include <memory>
#include <utility>

namespace keel::storage {
namespace {

using Clock = std::chrono::steady_clock;

/// An append waits while the file system finds blocks for its file, and that can need a read, which
/// waits behind all the writes in the disk's queue. So a large sync fills it a slice at a time.
/// That is slower, and a late sync risks data, so at `deadline` the rest is synced at once.
Status sync_in_slices(const std::string& path, std::uint64_t start, std::uint64_t end,
                      Clock::time_point deadline) {
  constexpr std::uint64_t slice_bytes = std::uint64_t{2} << 20;
  const Result<File> file = File::open(path, File::Mode::read);
  if (!file) return file.error();
  for (; start + slice_bytes < end && Clock::now() < deadline; start += slice_bytes) {
    if (Status written = file->write_back(start, slice_bytes); !written) return written;
  }
  return file->sync();
}

}  // namespace

Syncer::Syncer(Host host, const NumberedFiles& segments, SyncMarker marker, Position end,
               std::chrono::milliseconds interval)
    : host_(host),
      segments_(segments),
      interval_(interval),
      marker_(std::move(marker)),
      written_(end),
      synced_(end),
      thread_([this] { run(); }) {}

Syncer::~Syncer() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Syncer::note_written(Position segment, Position end) {
  std::unique_lock lock(mutex_);
  written_ = end;
  if (dirty_segments_.empty() || dirty_segments_.back() != segment)
    dirty_segments_.push_back(segment);
  if (!std::exchange(is_idle_, false)) return;
  lock.unlock();
  wake_.notify_one();
}

void Syncer::sync(Position end, std::function<void(Status)> done) {
  std::unique_lock lock(mutex_);
  end = std::min(end, written_);
  if (failure_ || end <= synced_) {
    Status status = health_locked();
    lock.unlock();
    done(std::move(status));
    return;
  }
  waiters_.push_back({end, std::move(done)});
  lock.unlock();
  wake_.notify_one();
}

Status Syncer::sync_and_wait(Position end) {
  const auto outcome = std::make_shared<std::promise<Status>>();
  std::future<Status> future = outcome->get_future();
  sync(end, [outcome](Status status) { outcome->set_value(std::move(status)); });
  return future.get();
}

Status Syncer::move_end(Position end) {
  if (Status synced = sync_and_wait(end_of_log); !synced) return synced;
  const std::scoped_lock marking(marking_);
  listed_segment_.reset();  // That name may be deleted, and used again.
  {
    const std::scoped_lock lock(mutex_);
    written_ = end;
    synced_ = end;
  }
  return marker_.mark_open(end);
}

Status Syncer::move_start(Position start) {
  const std::scoped_lock marking(marking_);
  marker_.set_start(start);
  std::unique_lock lock(mutex_);
  const Position synced = synced_;
  lock.unlock();
  return marker_.mark_open(synced);
}

void Syncer::fail(const Error& error) {
  const Error final{Cause::io, error.message + " Nothing more is stored until Keel is restarted."};
  {
    const std::scoped_lock lock(mutex_);
    if (failure_) return;
    failure_ = final;
  }
  host_.error(final.message);
}

Status Syncer::health() const {
  const std::scoped_lock lock(mutex_);
  return health_locked();
}

void Syncer::run() {
  pthread_setname_np(pthread_self(), "keel-sync");
  std::unique_lock lock(mutex_);
  while (!stopping_ || !dirty_segments_.empty()) {
    wake_.wait_for(lock, interval_, [&] { return stopping_ || !waiters_.empty(); });
    if (dirty_segments_.empty()) {
      is_idle_ = true;
      wake_.wait(lock, [&] { return stopping_ || !is_idle_; });
    } else {
      sync_once(lock);
    }
  }
  if (failure_) return;
  if (const Status marked = marker_.mark_closed(synced_); !marked) {
    host_.warn(marked.error().message);
  }
}

void Syncer::sync_once(std::unique_lock<std::mutex>& lock) {
  const Position target = written_;
  const Dirty dirty{std::exchange(dirty_segments_, {}), synced_, target};
  lock.unlock();
  std::unique_lock marking(marking_);
  const Clock::time_point began = Clock::now();
  if (const Status synced = sync_with_retries(dirty); !synced) fail(synced.error());
  sync_time_.add((Clock::now() - began) / std::chrono::nanoseconds{1});
  syncs_.add();
  lock.lock();

  const Status status = health_locked();
  if (status) synced_ = target;
  const Position durable = synced_;
  std::vector<Waiter> ready;
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    const bool answered = !status || waiter.end <= target;
    (answered ? ready : waiters_).push_back(std::move(waiter));
  }
  lock.unlock();

  if (const Status marked = status ? marker_.mark_synced(durable) : marker_.mark_unsure(durable);
      !marked) {
    host_.warn(marked.error().message);
  }
  marking.unlock();
  for (const Waiter& waiter : ready) waiter.done(status);
  ready.clear();  // What they captured is released with no lock held, too.
  lock.lock();
}

Status Syncer::sync_segments(const Dirty& dirty) {
  const std::vector<Position>& segments = dirty.segments;
  const Clock::time_point deadline = Clock::now() + interval_;
  // Opening by name costs little beside a sync, and lets a sealed segment hold no descriptor.
  for (auto segment = segments.begin(); segment != segments.end(); ++segment) {
    const Position start = std::max(dirty.start, *segment);
    const Position end = segment + 1 == segments.end() ? dirty.end : segment[1];
    Status synced =
        sync_in_slices(segments_.path(*segment), start - *segment, end - *segment, deadline);
    if (!synced) return synced;
  }
  if (listed_segment_ == segments.back()) return {};
  Status listed = sync_folder(segments_.folder());
  if (listed) listed_segment_ = segments.back();
  return listed;
}

/// Retries while the process is out of descriptors, which is temporary and is no disk failure.
Status Syncer::sync_with_retries(const Dirty& dirty) {
  for (bool is_first = true;; is_first = false) {
    Status synced = sync_segments(dirty);
    if (synced || synced.error().cause != Cause::limit_reached) return synced;
    if (is_first) host_.warn("a sync has to wait: " + synced.error().message);
    std::unique_lock lock(mutex_);
    if (wake_.wait_for(lock, std::chrono::milliseconds{10}, [&] { return stopping_; })) {
      return synced;
    }
  }
}

}  // namespace keel::storage
