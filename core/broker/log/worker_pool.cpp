#include "broker/log/worker_pool.hpp"

#include <pthread.h>

#include <utility>

#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

/// The threads mostly wait for the disk, so their number does not follow that of the CPUs.
constexpr std::size_t max_pool_threads = 8;
constexpr std::size_t max_waiting_tasks = 65'536;
constexpr std::size_t max_long_waits = 56;

/// The pool that this thread works for. It is null during a long wait, so that those can nest.
thread_local WorkerPool* own_pool = nullptr;

}  // namespace

Status WorkerPool::run(std::function<void()> task) {
  const std::scoped_lock lock{mutex_};
  if (is_stopping_) return Error{Cause::unavailable, "the broker is stopping. Ask another."};
  if (tasks_.size() == max_waiting_tasks) {
    return fail(Cause::limit_reached, "{} requests are waiting for a worker. Try again later.",
                max_waiting_tasks);
  }
  tasks_.push_back(std::move(task));
  start_thread_if_needed();
  changed_.notify_one();
  return {};
}

void WorkerPool::start_thread_if_needed() {
  if (!is_stopping_ && tasks_.size() > idle_threads_ &&
      threads_.size() < max_pool_threads + long_waits_) {
    threads_.emplace_back(&WorkerPool::work, this);
  }
}

WorkerPool::LongWait::LongWait() : pool_(std::exchange(own_pool, nullptr)) {
  if (pool_ == nullptr) return;
  const std::scoped_lock lock{pool_->mutex_};
  is_admitted_ = pool_->long_waits_ < max_long_waits;
  if (!is_admitted_) return;
  ++pool_->long_waits_;
  pool_->start_thread_if_needed();
}

WorkerPool::LongWait::~LongWait() {
  own_pool = pool_;
  if (pool_ == nullptr || !is_admitted_) return;
  const std::scoped_lock lock{pool_->mutex_};
  --pool_->long_waits_;
}

Status WorkerPool::LongWait::admission() const {
  if (is_admitted_) return {};
  return fail(Cause::limit_reached, "{} requests are waiting for the archive. Try again later.",
              max_long_waits);
}

void WorkerPool::stop() {
  std::vector<std::jthread> joined_on_return;
  const std::scoped_lock lock{mutex_};
  is_stopping_ = true;
  joined_on_return.swap(threads_);
  changed_.notify_all();
}

void WorkerPool::work() {
  pthread_setname_np(pthread_self(), name_);
  if (growth_ == Growth::for_long_waits) own_pool = this;
  std::unique_lock lock{mutex_};
  while (true) {
    ++idle_threads_;
    changed_.wait(lock, [this] { return is_stopping_ || !tasks_.empty(); });
    --idle_threads_;
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
}

}  // namespace keel::broker
