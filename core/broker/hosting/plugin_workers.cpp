#include "broker/hosting/plugin_workers.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "broker/state/errors.hpp"
#include "common/background_thread.hpp"

namespace keel::broker {
namespace {

constexpr std::size_t max_plugin_threads = 4;
constexpr std::size_t max_waiting_jobs = 65'536;
constexpr std::chrono::seconds longest_idle_time{30};
constexpr std::chrono::seconds longest_wait_at_stop{1};

Error stopping() { return {Cause::unavailable, "the broker is stopping. Ask another."}; }

}  // namespace

PluginWorkers::PluginWorkers(HostedPlugin plugin) : plugin_(std::move(plugin)) {
  start_counters(plugin_);
  if (plugin_.disabled.empty()) return;
  health_ = Error{Cause::internal, plugin_.disabled};
  is_healthy_ = false;
}

Status PluginWorkers::health() const {
  if (is_healthy_.load()) return {};
  const std::scoped_lock lock{mutex_};
  return health_;
}

Status PluginWorkers::refusal() const {
  if (!health_) return health_;
  if (is_stopped_) return stopping();
  if (jobs_.size() < max_waiting_jobs) return {};
  return fail(Cause::limit_reached, "{} requests are waiting for [{}]. Try again later.",
              max_waiting_jobs, title_of(plugin_));
}

void PluginWorkers::run(Job job) {
  std::unique_lock lock{mutex_};
  if (const Status accepted = refusal(); !accepted) {
    lock.unlock();
    return job.done(accepted);
  }
  add_job(std::move(job));
}

void PluginWorkers::dispose(Job job) {
  std::unique_lock lock{mutex_};
  if (!health_) return disposals_.push_back(std::move(job));
  if (!is_stopped_) return add_job(std::move(job));
  lock.unlock();
  job.run();
}

void PluginWorkers::add_job(Job job) {
  jobs_.push_back(std::move(job));
  const auto idle = std::ranges::count(threads_, nullptr, &Thread::object);
  if (std::ssize(jobs_) > idle && threads_.size() < max_plugin_threads) {
    // It is detached, because a thread that is stuck could never be joined.
    std::thread{&PluginWorkers::work, shared_from_this(), threads_.emplace(threads_.end())}
        .detach();
  }
  job_added_.notify_one();
}

std::deque<PluginWorkers::Job>::iterator PluginWorkers::next_job() {
  return std::ranges::find_if(jobs_, [this](const Job& job) {
    return std::ranges::count(threads_, job.object, &Thread::object) == 0;
  });
}

void PluginWorkers::work(std::list<Thread>::iterator self) {
  pthread_setname_np(pthread_self(), "keel-plugin");
  run_this_thread_in_background();
  this_thread = &*self;

  std::unique_lock lock{mutex_};
  const auto has_work = [this] { return is_stopped_ || next_job() != jobs_.end(); };
  while (job_added_.wait_for(lock, longest_idle_time, has_work) && !is_stopped_) {
    const auto job = next_job();
    std::function<void()> run = std::move(job->run);
    self->object = job->object;
    self->subject = std::move(job->subject);
    self->done = std::move(job->done);
    jobs_.erase(job);

    lock.unlock();
    run();
    run = nullptr;
    lock.lock();
    std::function<void(Status)> done = std::exchange(self->done, nullptr);
    self->object = nullptr;
    lock.unlock();
    if (done) std::exchange(done, nullptr)({});
    lock.lock();
  }
  this_thread = nullptr;
  threads_.erase(self);
  thread_ended_.notify_all();
}

void PluginWorkers::watch(TimeMs elapsed) {
  if (!plugin_.disabled.empty()) return;
  Callbacks failed;
  std::deque<Job> dropped;
  std::unique_lock lock{mutex_};
  const Thread* stuck = nullptr;
  const auto look_at = [&](Thread& thread) {
    const std::uint64_t call = thread.call_number.load();
    const bool is_same_call = std::exchange(thread.watched_call, call) == call && call % 2 == 1;
    thread.watched_ms = is_same_call ? thread.watched_ms + elapsed : 0;
    if (thread.watched_ms < longest_call_ms) return;
    stuck = &thread;
    if (thread.done) failed.push_back(std::exchange(thread.done, nullptr));
  };
  std::ranges::for_each(threads_, look_at);
  std::ranges::for_each(inline_threads_, look_at);
  update_health(stuck);
  for (Job& job : std::exchange(stuck != nullptr ? jobs_ : disposals_, {})) {
    stuck == nullptr ? add_job(std::move(job))
                     : (job.done ? dropped : disposals_).push_back(std::move(job));
  }
  const Status health = health_;
  lock.unlock();

  for (const auto& done : failed) done(health);
  for (const Job& job : dropped) job.done(health);
}

void PluginWorkers::update_health(const Thread* stuck) {
  if ((stuck == nullptr) == health_.ok()) return;
  if (stuck == nullptr) {
    health_ = {};
    plugin_.host.info("its call has returned, so it serves again");
  } else {
    health_ =
        fail(Cause::internal,
             "[{}] is stuck: its {} call for {} has not returned in {} s. Until it does, all "
             "its calls fail. Fix the plugin, and reload it with SIGHUP.",
             title_of(plugin_), stuck->function.load(), stuck->subject, longest_call_ms / 1'000);
    plugin_.host.error(health_.error().message);
  }
  is_healthy_.store(health_.ok());
}

void PluginWorkers::stop() {
  Callbacks failed;
  std::unique_lock lock{mutex_};
  if (std::exchange(is_stopped_, true)) return;
  std::deque<Job> dropped = std::exchange(jobs_, {});
  std::ranges::move(std::exchange(disposals_, {}), std::back_inserter(dropped));
  job_added_.notify_all();

  // A thread outside the plugin ends by itself, or enters the plugin and is abandoned next time.
  std::size_t abandoned = 0;
  const auto all_have_ended = [&] { return threads_.size() == abandoned; };
  while (!thread_ended_.wait_for(lock, longest_wait_at_stop, all_have_ended)) {
    for (Thread& thread : threads_) {
      std::uint64_t call = thread.call_number.load();
      if (call % 2 == 0 || !thread.call_number.compare_exchange_strong(call, Thread::abandoned)) {
        continue;
      }
      ++abandoned;
      if (thread.done) failed.push_back(std::exchange(thread.done, nullptr));
    }
  }
  if (abandoned == 0 && inline_threads_.empty() && plugin_.disabled.empty()) update_health(nullptr);
  // Otherwise a thread that has all but ended could be the one to destroy the node's log.
  const auto owner = abandoned == 0 ? std::move(plugin_.owner) : nullptr;
  lock.unlock();

  for (const auto& done : failed) done(stopping());
  for (Job& job : dropped) job.done ? job.done(stopping()) : dispose(std::move(job));
}

WatchedInlineWork::WatchedInlineWork(PluginWorkers& workers, const char* function,
                                     const std::string& subject)
    : workers_(workers) {
  const std::scoped_lock lock{workers_.mutex_};
  thread_ = workers_.inline_threads_.emplace(workers_.inline_threads_.end());
  thread_->call_number.store(1, std::memory_order_relaxed);
  thread_->function.store(function, std::memory_order_relaxed);
  thread_->subject = subject;
}

WatchedInlineWork::~WatchedInlineWork() {
  const std::scoped_lock lock{workers_.mutex_};
  workers_.inline_threads_.erase(thread_);
}

void WatchedCall::wait_for_ever() {
  while (true) pause();
}

}  // namespace keel::broker
