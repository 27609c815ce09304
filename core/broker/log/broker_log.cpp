#include "broker/log/broker_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "broker/log/wall_times.hpp"

namespace keel::broker {
namespace {

/// Retention is looked at each time the log passes a multiple of this, however fast it grows.
constexpr Position housekeeping_step = Position{4} << 20;
constexpr std::chrono::milliseconds longest_expected_hold{5};

void log_losses(Host host, const ReaderLedger::Losses& losses) {
  for (const auto& [names, lost] : losses) {
    host.warn(fmt::format(
        "retention deleted {} messages of topic \"{}\" that group \"{}\" had not finished. See "
        "`keel doctor`.",
        lost, names.second, names.first));
  }
}

}  // namespace

BrokerLog::BrokerLog(Storage& storage, Commits& commits, LongPolls& long_polls,
                     Scheduler& scheduler, MemoryBudget& memory, LogClock& clock, Host host)
    : storage_(storage),
      commits_(commits),
      long_polls_(long_polls),
      scheduler_(scheduler),
      clock_(clock),
      host_(host),
      lock_nanoseconds_(
          host.counter("write_lock_nanoseconds", "Time for which the log had a writer.")),
      long_holds_(host.counter("write_lock_long_holds", "Times that one writer took over 5 ms.")),
      writer_(storage, memory) {
  long_holds_.add(0);
}

Status BrokerLog::open(Epoch epoch, FunctionRef<Status(Writer&)> first) {
  {
    const std::scoped_lock lock{write_mutex_};
    const LogBounds bounds = storage_.bounds();
    writer_.epoch_ = epoch;
    clock_.lead(bounds.time, recorded_skew(writer_.state_));
    writer_.now_ = bounds.time;
    writer_.end_ = bounds.end;
    writer_.last_message_at_.store(clock_.now_ms());
    commits_.lead(epoch);
  }
  Status marked = write([&](Writer& writer) {
    writer.put(writer.state().counters, StateCounter::epoch, epoch);
    writer.put(writer.state().format, 0, {});
    return first(writer);
  });
  if (!marked || !storage_.traits().needs_sync) return marked;
  // What was acknowledged before the restart must be readable as soon as requests are answered.
  return commits_.sync_now(storage_.bounds().end);
}

void BrokerLog::close() {
  const std::scoped_lock lock{write_mutex_};
  commits_.follow();
}

void BrokerLog::replace(State state) {
  const std::scoped_lock writing{write_mutex_};
  const std::scoped_lock changing{writer_.state_mutex_};
  std::swap(writer_.state_, state);
  writer_.charge_state();
}

Status BrokerLog::replay(std::string_view changes) {
  const std::scoped_lock writing{write_mutex_};
  const std::scoped_lock changing{writer_.state_mutex_};
  Status applied = writer_.state_.apply(changes);
  writer_.charge_state();
  return applied;
}

std::optional<Space> BrokerLog::space() const {
  std::optional<Space> space = storage_.space();
  if (space) space->reserve += writer_.archive_backlog_.reserve_bytes;
  return space;
}

bool BrokerLog::has_room_for(std::size_t bytes) const {
  constexpr std::size_t rest_of_the_append = std::size_t{1} << 20;
  const std::optional<Space> disk = space();
  return !disk ||
         disk->free >= disk->reserve + read()->pending_bytes() + bytes + rest_of_the_append;
}

Status BrokerLog::write(FunctionRef<Status(Writer&)> work) {
  std::unique_lock lock{write_mutex_};
  if (!is_open()) return Commits::not_leading();
  const auto locked_at = std::chrono::steady_clock::now();
  locked_at_.store(locked_at, std::memory_order_relaxed);
  writer_.discard();
  const TimeMs skew = clock_.skew_ms();
  const TimeMs step = skew - recorded_skew(writer_.state_);
  writer_.now_ = std::max(writer_.now_, clock_.now_ms());
  writer_.store_time_ = writer_.now_ + skew;
  if (step != 0) record_clock_step(writer_, skew);
  const Position start = writer_.end_;

  Status outcome = work(writer_);
  if (outcome) outcome = writer_.flush();

  const Position end = writer_.end_;
  const bool has_stepped = step != 0 && recorded_skew(writer_.state_) == skew;
  std::vector<QueueKey> grown = writer_.grown_;
  writer_.grown_.clear();
  const std::vector<QueueKey> grown_lite_topics = std::exchange(writer_.grown_lite_topics_, {});
  const std::vector<GroupQueue> lite_readers = writer_.ledger_.take_lite_readers();
  const ReaderLedger::Losses losses = writer_.ledger_.take_losses();
  TimeMs due = std::exchange(writer_.scheduler_due_, never);
  // Under the lock, so that no word of this append can arrive after a truncation has removed it.
  if (end != start) commits_.appended(end, !grown.empty());
  const std::chrono::nanoseconds held = std::chrono::steady_clock::now() - locked_at;
  lock_nanoseconds_.add(held.count());
  if (held > longest_expected_hold) long_holds_.add();
  locked_at_.store({}, std::memory_order_relaxed);
  lock.unlock();

  if (end != start) wake_when_committed(end, std::move(grown));
  if (!grown_lite_topics.empty()) notice_when_committed(end, grown_lite_topics);
  if (!lite_readers.empty()) lite_observer_(lite_readers);
  if (end / housekeeping_step != start / housekeeping_step) due = 0;
  if (due != never) scheduler_.run_by(due);
  log_losses(host_, losses);
  if (has_stepped) {
    host_.warn(fmt::format(
        "the wall clock is {:.3f} s {} than the log expected. New messages show the new time; "
        "leases, delays and retention are not affected.",
        static_cast<double>(std::abs(step)) / 1'000, step > 0 ? "later" : "earlier"));
  }
  return outcome;
}

TimeMs BrokerLog::watch_wall_clock(TimeMs /*now*/) {
  const TimeMs recorded = recorded_skew(*read());
  if (is_open() && clock_.skew_ms() != recorded) {
    // Every write records the step first. If this one fails, the next round tries again.
    std::ignore = write([](Writer&) { return Status{}; });
  }
  return never;
}

std::chrono::nanoseconds BrokerLog::write_lock_held_for() const {
  const auto since = locked_at_.load(std::memory_order_relaxed);
  if (since == decltype(since){}) return {};
  return std::chrono::steady_clock::now() - since;
}

Status BrokerLog::write_step(FunctionRef<Status(Writer&)> work) {
  Status outcome = write(work);
  write_mutex_.yield_to_waiters();
  return outcome;
}

void BrokerLog::notice_when_committed(Position end, std::span<const QueueKey> lite_topics) {
  std::vector<GroupQueue> readers;
  readers.reserve(lite_topics.size());
  for (const QueueKey queue : lite_topics) readers.push_back({0, queue});
  commits_.when_committed(end, [this, readers = std::move(readers)](const Status& committed) {
    if (committed) lite_observer_(readers);
  });
}

void BrokerLog::wake_when_committed(Position end, std::vector<QueueKey> grown) {
  if (grown.empty()) return;
  std::ranges::sort(grown);
  grown.erase(std::unique(grown.begin(), grown.end()), grown.end());
  for (std::size_t i = 0, queues = grown.size(); i < queues; ++i) {
    const QueueKey topic = whole_topic(topic_of(grown[i]));
    if (grown.back() != topic) grown.push_back(topic);
  }
  commits_.when_committed(end, [this, grown = std::move(grown)](const Status& committed) {
    if (committed) long_polls_.changed(grown);
  });
}

}  // namespace keel::broker
