#include "broker/consume/scanner.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "broker/log/archived_queues.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

/// After this, a plugin's thread goes on to its other users.
constexpr std::chrono::milliseconds worker_filter_time{20};
/// A caller that may block has no client that asks again for the rest.
constexpr std::chrono::seconds blocking_filter_time{10};
constexpr std::size_t max_tasks = 65'536;
constexpr TimeMs result_lifetime_ms = 10'000;
/// Tasks share this many subjects. A request that is woken for another's task simply waits again.
constexpr std::uint32_t task_subjects = 4'093;
LongPolls::Subject subject_for(std::uint64_t number) {
  return worker_slot(static_cast<std::int32_t>(number % task_subjects));
}

/// Starts a call that answers through a callback, and blocks until it has.
template <typename T>
T wait_for(const auto& start) {
  const auto promise = std::make_shared<std::promise<T>>();
  std::future<T> answer = promise->get_future();
  start([promise](T value) { promise->set_value(std::move(value)); });
  return answer.get();
}

QueueRead read_for(const ScanRequest& request) {
  QueueRead read{
      .queue = request.reader.queue, .from = request.from, .max_scanned = request.max_scanned};
  if (request.filter) read.tag_hashes = request.filter->tag_hashes();
  return read;
}

std::shared_ptr<Selection> failed_selection(QueueOffset from, const Status& failure) {
  return std::make_shared<Selection>(Selection{{}, {from, failure}});
}

Result<ScanResult> result_of(const ScanRequest& request, const ReadEnd& end) {
  if (!end.outcome && end.next == request.from) return end.outcome.error();
  return ScanResult{end.next};
}

}  // namespace

Scanner::Scanner(const MessageReader& messages, LongPolls& long_polls, Host host)
    : messages_(messages),
      long_polls_(long_polls),
      host_(host),
      cold_reads_(host.counter("cold_reads", "Reads that were left to wait for the disk.")) {}

Result<std::optional<WaitPoint>> Scanner::await_compiled(const SharedFilter& filter,
                                                         bool may_defer) {
  std::optional<WaitPoint> wait;
  if (!filter) return wait;
  const bool is_compiled = filter->is_compiled();
  Status usable = filter->status();
  if (usable && !is_compiled && may_defer) {
    const LongPolls::Subject subject = subject_for(std::hash<SharedFilter>{}(filter));
    wait = long_polls_.point(subject);
    filter->when_compiled([this, subject](const Status&) { long_polls_.changed({&subject, 1}); });
  } else if (usable && !is_compiled) {
    usable = wait_for<Status>([&](auto done) { filter->when_compiled(std::move(done)); });
  }
  if (!usable) return usable.error();
  return wait;
}

Result<ScanResult> Scanner::scan(const ScanRequest& request, ReadBudget& budget,
                                 MessageTaker take) {
  if (!request.may_defer) return scan_blocking(request, budget, take);

  std::optional<WaitPoint> wait;
  const std::optional<Task> finished =
      has_tasks_.load() ? find_task(key_of(request), wait) : std::nullopt;
  if (wait) return ScanResult{request.from, wait, /*joins_another=*/true};
  if (finished && finished->selection) return resume(request, *finished, budget, take);

  if (request.filter && !request.filter->may_run_inline()) return defer_to_plugin(request, budget);
  return scan_inline(request, finished.has_value(), budget, take);
}

Result<ScanResult> Scanner::scan_blocking(const ScanRequest& request, ReadBudget& budget,
                                          MessageTaker take) {
  if (request.filter && !request.filter->has_bounded_cost()) {
    const auto selection = wait_for<std::shared_ptr<const Selection>>(
        [&](auto done) { select_on_worker(request, budget, std::move(done)); });
    return result_of(request, deliver(request, *selection, budget, take));
  }
  std::optional<CompiledFilter::Matcher> matcher;
  if (request.filter) matcher.emplace(*request.filter, messages_.group_name(request.reader.group));
  return result_of(request, read_matching(messages_, read_for(request),
                                          matcher ? &*matcher : nullptr, nullptr, budget, take));
}

Result<ScanResult> Scanner::scan_inline(const ScanRequest& request, bool was_fetched,
                                        ReadBudget& budget, MessageTaker take) {
  const ReadBudget whole_budget = budget;
  std::optional<CompiledFilter::Matcher> matcher;
  std::optional<TimeSlice> slice;
  if (request.filter) {
    if (!matcher
             .emplace(*request.filter, messages_.group_name(request.reader.group), std::try_to_lock)
             .is_usable()) {
      return defer_to_plugin(request, budget);
    }
    slice.emplace(inline_filter_time);
  }

  bool was_offered = false;
  const auto read = [&](const QueueRead& wanted) {
    return read_matching(messages_, wanted, matcher ? &*matcher : nullptr,
                         slice ? &*slice : nullptr, budget, [&](const Message& message) {
                           was_offered = true;
                           return take(message);
                         });
  };
  QueueRead wanted = read_for(request);
  wanted.only_from_memory = true;
  ReadEnd end = read(wanted);
  if (end.outcome && end.next == request.from && !was_offered) {
    if (!was_fetched || is_from_archive(request)) return defer_to_fetcher(request);
    // The kernel has dropped it again already. Reading this one here ensures progress.
    wanted.only_from_memory = false;
    wanted.max_scanned = 1;
    end = read(wanted);
  }
  if (!slice || !slice->has_run_out()) return result_of(request, end);

  request.filter->set_slow(true);
  if (budget.is_spent() || end.next >= messages_.bounds(request.reader.queue).end) {
    return result_of(request, end);
  }
  // The worker starts again from the beginning, so that the reply is as full as it would have been.
  matcher.reset();
  budget = whole_budget;
  return defer_to_plugin(request, budget);
}

Result<ScanResult> Scanner::resume(const ScanRequest& request, const Task& task, ReadBudget& budget,
                                   MessageTaker take) {
  const Selection* selection = task.selection.get();
  bool was_offered = false;
  const ReadEnd end = deliver(request, *selection, budget, [&](const Message& message) {
    was_offered = true;
    return take(message);
  });
  if (end.outcome && end.next == request.from && !was_offered && !budget.is_spent() &&
      is_from_archive(request)) {
    return defer_to_plugin(request, budget);  // The cache has dropped the message again already.
  }
  ScanRequest rest = request;
  rest.from = end.next;
  if (end.outcome && end.next < selection->end.next) {
    // The filter may be slow, so what did not fit this reply is kept for the next.
    const std::scoped_lock lock{mutex_};
    if (tasks_.size() < max_tasks)
      tasks_.try_emplace(key_of(rest),
                         Task{task.filter, task.subject, 0, task.finished_at, task.selection});
    has_tasks_.store(true);
  } else if (end.outcome && selection->matches.empty() && end.next > request.from &&
             end.next < messages_.bounds(request.reader.queue).end) {
    return defer_to_plugin(rest, budget);
  }
  return result_of(request, end);
}

ReadEnd Scanner::deliver(const ScanRequest& request, const Selection& selection, ReadBudget& budget,
                         MessageTaker take) const {
  const QueueOffset limit = request.from + static_cast<QueueOffset>(request.max_scanned);
  const auto& matches = selection.matches;
  const bool only_from_memory = is_from_archive(request);
  for (auto match = std::ranges::lower_bound(matches, request.from); match != matches.end();
       ++match) {
    if (*match >= limit) break;
    if (budget.is_spent()) return {*match};
    const QueueRead one{.queue = request.reader.queue,
                        .from = *match,
                        .max_scanned = 1,
                        .only_from_memory = only_from_memory};
    ReadEnd end = read_matching(messages_, one, nullptr, nullptr, budget, take);
    if (end.next == *match) return end;
  }
  return selection.end.next > limit ? ReadEnd{limit} : selection.end;
}

bool Scanner::is_from_archive(const ScanRequest& request) const {
  return request.may_defer && messages_.queues().is_in_archive(request.reader.queue, request.from);
}

void Scanner::fetch(const ScanRequest& request, const std::function<void(const Status&)>& done) {
  cold_reads_.add();
  WorkerPool& fetchers = is_from_archive(request) ? messages_.archive()->fetchers() : fetchers_;
  const Status started = fetchers.run([this, request, done] {
    // This is enough for a few replies, and little enough that the first does not wait long.
    ReadBudget ahead{.messages = 128, .examined_bytes = std::size_t{1} << 20};
    const ReadEnd end =
        read_matching(messages_, read_for(request), nullptr, nullptr, ahead, [&](const Message&) {
          --ahead.messages;
          return true;
        });
    done(end.next == request.from ? end.outcome : Status{});
  });
  if (!started) done(started);
}

Result<ScanResult> Scanner::defer_to_fetcher(const ScanRequest& request) {
  return start_task(request, [&](const Key& key) {
    fetch(request, [this, key](const Status& fetched) {
      finish_task(key, fetched ? nullptr : failed_selection(key.from, fetched));
    });
  });
}

Result<ScanResult> Scanner::defer_to_plugin(const ScanRequest& request, const ReadBudget& budget) {
  return start_task(request, [&](const Key& key) {
    const auto select = [this, request, budget, key](const Status& fetched) {
      if (!fetched) return finish_task(key, failed_selection(key.from, fetched));
      select_on_worker(request, budget, std::bind_front(&Scanner::finish_task, this, key));
    };
    // A plugin's thread never waits for the archive, or its other users would too.
    is_from_archive(request) ? fetch(request, select) : select({});
  });
}

void Scanner::select_on_worker(const ScanRequest& request, const ReadBudget& budget,
                               std::function<void(std::shared_ptr<const Selection>)> done) const {
  const auto selection = std::make_shared<Selection>();
  request.filter->run_on_worker(
      [this, request, budget, selection] {
        QueueRead read = read_for(request);
        read.only_from_memory = is_from_archive(request);
        *selection = select(messages_, read, request.reader.group, *request.filter, budget,
                            request.may_defer ? worker_filter_time : blocking_filter_time);
      },
      [selection, from = request.from, done = std::move(done)](const Status& ran) {
        done(ran ? selection : failed_selection(from, ran));
      });
}

Scanner::Key Scanner::key_of(const ScanRequest& request) const {
  return {request.reader, request.from, request.filter.get(), messages_.truncations()};
}

std::optional<Scanner::Task> Scanner::find_task(const Key& key, std::optional<WaitPoint>& wait) {
  const std::scoped_lock lock{mutex_};
  const auto found = tasks_.find(key);
  if (found == tasks_.end()) return std::nullopt;
  Task& task = found->second;
  if (task.finished_at == 0) {
    ++task.requests;
    wait = long_polls_.point(task.subject);
    return std::nullopt;
  }
  if (--task.requests > 0) return task;
  Task last = std::move(task);
  tasks_.erase(found);
  has_tasks_.store(!tasks_.empty());
  return last;
}

Result<ScanResult> Scanner::start_task(const ScanRequest& request,
                                       FunctionRef<void(const Key&)> start) {
  const Key key = key_of(request);
  std::unique_lock lock{mutex_};
  if (tasks_.size() >= max_tasks) {
    return fail(Cause::limit_reached,
                "{} reads are waiting for the disk or for filters. Try again later.", max_tasks);
  }

  const auto [task, is_new] =
      tasks_.try_emplace(key, Task{request.filter, subject_for(tasks_started_++)});
  has_tasks_.store(true);

  const bool is_finished = task->second.finished_at != 0;
  const WaitPoint wait =
      is_finished ? LongPolls::no_wait() : long_polls_.point(task->second.subject);
  lock.unlock();
  if (is_new) start(key);
  return ScanResult{request.from, wait};
}

void Scanner::finish_task(const Key& key, std::shared_ptr<const Selection> selection) {
  std::unique_lock lock{mutex_};
  Task& task = tasks_.at(key);
  task.finished_at = std::max<TimeMs>(host_.now_ms(), 1);
  task.selection = std::move(selection);
  const LongPolls::Subject subject = task.subject;
  lock.unlock();
  long_polls_.changed({&subject, 1});
  // The pop that asked may have given up, and then another member must take over.
  long_polls_.pass_turn(whole_topic(topic_of(key.reader.queue)), key.reader.group);
}

TimeMs Scanner::prune(TimeMs now) {
  if (!has_tasks_.load() || std::abs(now - last_prune_) < result_lifetime_ms) return never;
  last_prune_ = now;
  std::vector<Task> destroyed_after_the_lock;
  const std::scoped_lock lock{mutex_};
  for (auto task = tasks_.begin(); task != tasks_.end();) {
    const TimeMs finished_at = task->second.finished_at;
    const bool is_stale = finished_at != 0 && std::abs(now - finished_at) >= result_lifetime_ms;
    if (is_stale) destroyed_after_the_lock.push_back(std::move(task->second));
    task = is_stale ? tasks_.erase(task) : std::next(task);
  }
  has_tasks_.store(!tasks_.empty());
  return never;
}

}  // namespace keel::broker
