#include "broker/log/archived_queues.hpp"

#include <future>

#include "broker/log/broker_log.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {

/// A binary search over a topic's objects, by the positions at which they start.
struct ArchivedQueues::Search {
  QueueKey queue = 0;
  QueueOffset offset = 0;
  Fetching fetching = Fetching::allowed;
  Position low = 0;
  Position high = 0;
  /// The earliest part so far that ends past the offset.
  std::optional<Location> best = {};
  /// Of an object that had to be passed over.
  Status damage = {};

  bool has_found() const { return best && best->part.first <= offset; }
};

Status ArchivedQueues::probe(Search& search, Position from) const {
  for (Position next = from;;) {
    std::optional<ObjectRow> row = first_object_from(*log_.read(), topic_of(search.queue), next);
    if (!row || row->key.start >= search.high) break;
    next = row->key.start + 1;
    const auto part = ObjectReader{source_, row->object, search.fetching}.find_queue(search.queue);
    if (!part) {
      if (part.error().cause != Cause::damaged) return part.error();
      // The damaged object that the search ends at is the one that it needs.
      search.damage = part.error();
      continue;
    }
    if (const std::optional<QueuePart>& listed = *part; listed && listed->end() > search.offset) {
      search.best = {std::move(*row), *listed};
      break;
    }
    search.low = next;
    return {};
  }
  search.high = from;
  return {};
}

Result<ArchivedQueues::Location> ArchivedQueues::locate(QueueKey queue, QueueOffset offset,
                                                        Fetching fetching) const {
  Search search{queue, offset, fetching, 0, log_.read()->archive.get(State::only_row).archived_to};
  // A reader is usually in the object where it was last, or in the next.
  Position from = last_place_of(queue, offset).object;
  for (int probes = 0; search.low < search.high && !search.has_found(); ++probes) {
    if (probes > 0) from = search.low + (probes == 1 ? 0 : (search.high - search.low) / 2);
    if (Status probed = probe(search, std::min(from, search.high - 1)); !probed)
      return probed.error();
  }
  if (!search.has_found() && !search.damage) {
    return fail(Cause::damaged, "{} Queue {} can be read again from offset {}.",
                search.damage.error().message, queue_id_of(queue),
                search.best ? search.best->part.first
                            : source_.storage.queue_bounds(queue, end_of_log).start);
  }
  if (!search.best) {
    return fail(Cause::io,
                "offset {} is neither in this replica's log nor in the archive. Ask the master, or "
                "move the reader past it with `keel group reset`.",
                offset);
  }
  remember_place(*search.best);
  return std::move(*search.best);
}

ArchivedQueues::Place ArchivedQueues::last_place_of(QueueKey queue, QueueOffset offset) const {
  const std::scoped_lock lock{mutex_};
  auto found = places_.upper_bound({queue, offset});
  return found == places_.begin() || (--found)->first.first != queue ? Place{} : found->second;
}

void ArchivedQueues::remember_place(const Location& location) const {
  constexpr std::size_t max_places = 65'536;
  const std::scoped_lock lock{mutex_};
  if (places_.size() >= max_places) places_.clear();
  places_[{location.part.queue, location.part.first}] = {location.row.key.start,
                                                         location.part.end()};
}

Result<QueueOffset> ArchivedQueues::read_queue(const QueueRead& read, RecordVisitor visit) const {
  const auto read_with = [&](Fetching fetching) -> Result<QueueOffset> {
    Result<Location> found = locate(read.queue, read.from, fetching);
    if (!found) return found.error();
    if (const QueueOffset gap = found->part.first - read.from; gap > 0)
      return read.from + static_cast<QueueOffset>(std::min<std::size_t>(gap, read.max_scanned));
    ObjectReader reader{source_, std::move(found->row.object), fetching};
    // A reader that comes from the object before is working through a backlog.
    if (fetching == Fetching::allowed && read.max_scanned > 1 &&
        last_place_of(read.queue, read.from - 1).end == read.from) {
      if (Status fetched = reader.prefetch(found->part); !fetched) return fetched.error();
    }
    return reader.read(found->part, read, visit);
  };
  if (read.only_from_memory) {
    Result<QueueOffset> next = read_with(Fetching::forbidden);
    return next || next.error().cause != Cause::busy ? next : read.from;
  }
  const WorkerPool::LongWait wait;
  if (Status admitted = wait.admission(); !admitted) return admitted.error();
  return read_with(Fetching::allowed);
}

Result<QueueOffset> ArchivedQueues::read_sizes(const QueueRead& read, std::uint64_t exact_above,
                                               FunctionRef<void(RecordSize)> visit) const {
  Result<Location> found = locate(read.queue, read.from, Fetching::allowed);
  if (!found) return found.error();
  const QueuePart& part = found->part;
  if (part.first > read.from) return part.first;
  if (part.first == read.from && part.size() <= exact_above) {
    visit({found->row.object.end - 1, part.size()});
    return part.end();
  }
  QueueOffset next = read.from;
  const Status visited =
      ObjectReader{source_, std::move(found->row.object), Fetching::allowed}.for_each_entry(
          part, read.from, [&](QueueOffset offset, const MessageEntry& entry) {
            visit({entry.position, entry.size + MessageEntry::bytes});
            next = offset + 1;
            return std::cmp_less(next - read.from, read.max_scanned) ? Visit::proceed : Visit::stop;
          });
  if (!visited) return visited.error();
  return next;
}

bool ArchivedQueues::is_kept(const Record& record) const {
  const auto state = log_.read();
  return is_archived(*state, topic_of(record.queue)) &&
         record.offset >= state->queue_starts.get(record.queue).start;
}

Status ArchivedQueues::read_at(Position position, FunctionRef<void(const Record&)> visit) const {
  std::vector<ArchivedObject> candidates;
  {
    const auto state = log_.read();
    for_each_period(*state, [&](TimeMs period, const auto& rows) {
      if (position < rows.begin()->first.start || position == end_of_log) return;
      const auto row = std::prev(state->archived_objects.from({period, position + 1}));
      if (position < row->second.end) candidates.push_back(row->second);
    });
  }
  const WorkerPool::LongWait wait;
  if (Status admitted = wait.admission(); !admitted) return admitted;
  Status outcome = Error{Cause::not_found, "the archive has no message at that position"};
  for (ArchivedObject& object : candidates) {
    const Result<Visit> found =
        ObjectReader{source_, std::move(object), Fetching::allowed}.find_position(
            position, [&](const Record& record) {
              if (!is_kept(record)) return Visit::proceed;
              visit(record);
              return Visit::stop;
            });
    if (found && *found == Visit::stop) return {};
    if (!found) outcome = found.error();
  }
  return outcome;
}

Status ArchivedQueues::find_by_key(const KeySearch& search, RecordVisitor visit) const {
  const auto topic = static_cast<TopicId>(search.key_hash >> 32);
  const auto visit_if_wanted = [&](const Record& record) {
    const bool is_wanted = record.position < search.before && record.time >= search.earliest &&
                           record.time <= search.latest && is_kept(record);
    return is_wanted ? visit(record) : Visit::proceed;
  };
  const WorkerPool::LongWait wait;
  for (Position before = search.before;;) {
    std::optional<ObjectRow> row = last_object_before(*log_.read(), topic, before);
    if (!row || row->object.latest < search.earliest) return {};
    before = row->key.start;
    if (row->object.earliest > search.latest) continue;
    if (Status admitted = wait.admission(); !admitted) return admitted;
    const Result<Visit> found =
        ObjectReader{source_, std::move(row->object), Fetching::allowed}.find_key(search.key_hash,
                                                                                  visit_if_wanted);
    if (!found) return found.error();
    if (*found == Visit::stop) return {};
  }
}

Result<std::optional<QueueOffset>> ArchivedQueues::find_by_time(QueueKey queue, TimeMs time) const {
  return find_first(queue, [&](const MessageEntry& entry) { return entry.time >= time; });
}

Result<std::optional<QueueOffset>> ArchivedQueues::find_by_position(QueueKey queue,
                                                                    Position position) const {
  return find_first(queue, [&](const MessageEntry& entry) { return entry.position >= position; });
}

Result<std::optional<QueueOffset>> ArchivedQueues::find_first(
    QueueKey queue, FunctionRef<bool(const MessageEntry&)> is_late) const {
  // The rows alone say which object it is in.
  std::optional<ObjectRow> found;
  Position low = 0;
  for (Position high = log_.read()->archive.get(State::only_row).archived_to; low < high;) {
    const Position middle = low + ((high - low) / 2);
    std::optional<ObjectRow> row = first_object_from(*log_.read(), topic_of(queue), middle);
    if (row && !is_late({.position = row->object.end - 1, .time = row->object.latest})) {
      low = row->key.start + 1;
      continue;
    }
    if (row) found = std::move(row);
    high = middle;
  }
  if (!found) return std::optional<QueueOffset>{};
  if (low == 0 && is_late({.position = found->key.start, .time = found->object.earliest}))
    return std::optional<QueueOffset>{0};

  const WorkerPool::LongWait wait;
  if (Status admitted = wait.admission(); !admitted) return admitted.error();
  ObjectReader reader{source_, std::move(found->object), Fetching::allowed};
  const auto part = reader.find_queue(queue);
  if (!part) return part.error();
  const std::optional<QueuePart>& listed = *part;
  const Result<QueueOffset> offset = listed ? reader.partition(*listed, is_late) : 0;
  if (!offset) return offset.error();
  return std::optional{*offset};
}

void ArchivedQueues::fetch_briefly(std::function<void()> fetch) const {
  constexpr int max_brief_fetches = 256;
  constexpr std::chrono::seconds allowance{1};
  constexpr std::chrono::seconds allowance_interval{10};
  if (brief_fetches_.load() >= max_brief_fetches) return;

  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> fetched = done->get_future();
  ++brief_fetches_;
  const Status started = fetchers_.run([this, done, fetch = std::move(fetch)] {
    fetch();
    --brief_fetches_;
    done->set_value();
  });
  if (!started) return void(--brief_fetches_);

  std::unique_lock lock{mutex_};
  const auto now = std::chrono::steady_clock::now();
  if (now - allowance_began_ > allowance_interval) allowance_began_ = now;
  const auto deadline = allowance_began_ + allowance;
  lock.unlock();
  fetched.wait_until(deadline);
}

}  // namespace keel::broker
