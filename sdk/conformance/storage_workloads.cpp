// Long mixes of calls: seeded ones compared with a simple model, and several threads at once.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <keel/conformance/storage.hpp>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace keel::conformance {
namespace {

/// Makes random calls, and checks each answer against plain lists of records.
class Model {
 public:
  Model(StorageDriver& driver, std::uint64_t seed) : driver_(driver), random_(seed) {
    while (queues_.size() < 5) queues_[next_queue_++];
  }

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  void change() {
    const std::uint64_t choice = below(100);
    if (choice < 88) {
      append();
    } else if (choice < 94) {
      expire();
    } else if (choice < 99) {
      set_start();
    } else {
      drop();
    }
  }

  void check() {
    const auto& [key, queue] = any_queue();
    const Position before = below(2) == 0 ? end_of_log : below(storage().bounds().end + 1);
    check_bounds(key, queue, before);
    check_read(key, queue, before);
    check_time_search(key, queue);
    check_key_search(before);
    if (queue.records.empty()) return;
    const Stored& record = queue.records[below(queue.records.size())];
    EXPECT_EQ(value_of(driver_.payload_at(record.position)), record.draft.payload);
  }

  /// What a broker does after each start.
  void repeat_what_is_not_durable() {
    for (const QueueKey key : dropped_) storage().drop_queue(key);
    for (const auto& [key, queue] : queues_) storage().set_queue_start(key, queue.start);
  }

  /// Appends, and remembers how all was just before.
  void mark() {
    marks_.push_back(
        {storage().bounds().end, last_epoch_, last_time_, queues_, dropped_, next_queue_});
    append();
  }

  /// Goes back to one of the last marks, as a replica does that has lost an election.
  void truncate() {
    std::erase_if(marks_, [&](const Mark& mark) { return mark.end < storage().bounds().start; });
    if (marks_.empty()) return;
    marks_.resize(marks_.size() - below(std::min<std::size_t>(marks_.size(), 4)));
    Mark mark = std::move(marks_.back());
    marks_.pop_back();

    require(storage().truncate(mark.end));
    const LogBounds log = storage().bounds();
    EXPECT_EQ(log.end, mark.end);
    if (log.end > log.start) {
      EXPECT_EQ(std::tuple(log.epoch, log.time), std::tuple(mark.epoch, mark.time));
    }
    for (; next_queue_ > mark.next_queue; --next_queue_) {
      EXPECT_EQ(driver_.bounds_of(next_queue_ - 1), QueueBounds{});
    }
    last_epoch_ = mark.epoch;
    last_time_ = mark.time;
    queues_ = std::move(mark.queues);
    dropped_ = std::move(mark.dropped);
    forget_expired();
    repeat_what_is_not_durable();
    ++driver_.epoch;
    driver_.time = std::max(mark.time, driver_.time - 20);
  }

 private:
  struct Stored {
    Draft draft;
    Position position;
    TimeMs time;
  };

  struct Queue {
    QueueOffset start = 0;
    std::deque<Stored> records;
  };

  struct Mark {
    Position end = 0;
    Epoch epoch = 0;
    TimeMs time = 0;
    std::map<QueueKey, Queue> queues;
    std::vector<QueueKey> dropped;
    QueueKey next_queue = 0;
  };

  Storage& storage() const { return *driver_.storage; }
  std::pair<const QueueKey, Queue>& any_queue() {
    // The later queues are seldom chosen, so that they run empty.
    return *std::next(queues_.begin(), static_cast<int>(below(1 + below(queues_.size()))));
  }
  TimeMs any_time() { return driver_.time + 2 - static_cast<TimeMs>(below(200)); }

  void append() {
    driver_.time += static_cast<TimeMs>(below(3));
    std::vector<Draft> drafts(1 + below(6));
    for (Draft& draft : drafts) {
      draft.queue = any_queue().first;
      draft.payload = std::to_string(random_());
      draft.payload.append(below(60) == 0 ? below(150'000) : below(1000), '.');
      draft.tag_hash = static_cast<std::int32_t>(below(4)) - 2;
      while (below(2) == 0) draft.key_hashes.push_back(below(20));
    }
    const std::vector<Placement> placed = driver_.append_all(drafts);
    last_epoch_ = driver_.epoch;
    last_time_ = driver_.time;
    for (std::size_t i = 0; i < drafts.size(); ++i) {
      Queue& queue = queues_.at(drafts[i].queue);
      EXPECT_EQ(placed[i].offset, queue.start + std::ssize(queue.records));
      queue.records.push_back({drafts[i], placed[i].position, driver_.time});
    }
  }

  void expire() {
    const LogBounds log = storage().bounds();
    const Position floor = log.start + below(log.end - log.start + 1);
    storage().expire(floor);
    EXPECT_LE(storage().bounds().start, floor);
    forget_expired();
  }

  void forget_expired() {
    const Position start = storage().bounds().start;
    for (auto& [key, queue] : queues_) {
      for (; !queue.records.empty() && queue.records.front().position < start; ++queue.start) {
        EXPECT_EQ(cause_of(driver_.payload_at(queue.records.front().position)), Cause::not_found);
        queue.records.pop_front();
      }
    }
  }

  void set_start() {
    auto& [key, queue] = *std::next(queues_.begin(), static_cast<int>(below(queues_.size())));
    const QueueOffset start = queue.start + static_cast<QueueOffset>(below(20)) - 5;
    storage().set_queue_start(key, start);
    if (queue.records.empty()) queue.start = std::max(queue.start, start);
  }

  void drop() {
    dropped_.push_back(any_queue().first);
    storage().drop_queue(dropped_.back());
    queues_.erase(dropped_.back());
    queues_[next_queue_++];
  }

  void check_bounds(QueueKey key, const Queue& queue, Position before) {
    const auto count =
        std::ranges::count_if(queue.records, [&](const Stored& r) { return r.position < before; });
    const QueueBounds bounds = storage().queue_bounds(key, before);
    EXPECT_EQ(bounds.start, queue.start);
    EXPECT_EQ(bounds.end, queue.start + count);
  }

  void check_read(QueueKey key, const Queue& queue, Position before) {
    const std::vector<std::int32_t> tags = below(2) == 0 ? std::vector{-2, 1} : std::vector<int>();
    const std::size_t first = below(queue.records.size() + 1);
    const std::size_t max_scanned = below(300);
    Payloads expected;
    std::size_t next = first;
    for (; next < std::min(queue.records.size(), first + max_scanned); ++next) {
      const Stored& record = queue.records[next];
      if (record.position >= before) break;
      if (tags.empty() || std::ranges::count(tags, record.draft.tag_hash) != 0) {
        expected.push_back(record.draft.payload);
      }
    }
    const QueueOffset from = queue.start + static_cast<QueueOffset>(first);
    EXPECT_TRUE(driver_.read({key, from, before, max_scanned, tags}) == expected);
    EXPECT_EQ(driver_.next, queue.start + static_cast<QueueOffset>(next));
  }

  void check_time_search(QueueKey key, const Queue& queue) {
    const TimeMs time = any_time();
    const auto earlier =
        std::ranges::count_if(queue.records, [&](const Stored& r) { return r.time < time; });
    EXPECT_EQ(value_of(storage().find_by_time(key, time)), queue.start + earlier);
  }

  void check_key_search(Position before) {
    const TimeMs latest = any_time();
    const KeySearch search{below(20), latest - static_cast<TimeMs>(below(200)), latest, before};
    std::map<Position, std::string> hits;
    for (const auto& [key, queue] : queues_) {
      for (const Stored& r : queue.records) {
        if (r.position < before && r.time >= search.earliest && r.time <= search.latest &&
            std::ranges::count(r.draft.key_hashes, search.key_hash) != 0) {
          hits[r.position] = r.draft.payload;
        }
      }
    }
    Payloads expected;
    for (const auto& [position, payload] : hits) expected.insert(expected.begin(), payload);
    EXPECT_TRUE(driver_.find(search) == expected);
  }

  StorageDriver& driver_;
  std::mt19937_64 random_;
  std::map<QueueKey, Queue> queues_;
  std::vector<QueueKey> dropped_;
  QueueKey next_queue_ = 0;
  Epoch last_epoch_ = 0;
  TimeMs last_time_ = 0;
  std::vector<Mark> marks_;
};

TEST_P(StorageConformance, AgreesWithAModel) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    storage.reset();
    rig = GetParam()();
    reopen();
    Model model(*this, seed);
    for (int step = 0; step < 1000; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      model.change();
      if (model.below(50) == 0 && rig->persistent()) {
        reopen();
        model.repeat_what_is_not_durable();
      }
      model.check();
      if (HasFailure()) return;
    }
    EXPECT_GT(storage->bounds().start, 0U) << "retention never took part";
  }
}

/// Leaves in `follower` only what `leader` has too, and has it start where the leader does.
void align(const StorageDriver& follower, const StorageDriver& leader) {
  const LogBounds log = leader.storage->bounds();
  if (follower.storage->bounds().start != log.start)
    require(follower.storage->restart_at(log.start));
  if (follower.end() > log.end) require(follower.storage->truncate(log.end));
}

TEST_P(StorageConformance, TwoReplicasThatTakeTurnsAgreeWithAModel) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    storage.reset();
    rig = GetParam()();
    reopen();
    Replica follower(GetParam());
    Model model(*this, seed);
    for (int step = 0; step < 1000; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      const std::uint64_t choice = model.below(100);
      if (choice < 8) {
        model.mark();
      } else if (choice < 10) {
        model.truncate();
        align(follower, *this);
      } else if (choice < 14) {
        align(follower, *this);
        follower.catch_up(*this, model.below(200'000));
        if (model.below(2) == 0) {
          std::swap(storage, follower.storage);
          std::swap(rig, follower.rig);
          model.repeat_what_is_not_durable();
        }
      } else if (choice < 16 && rig->persistent()) {
        reopen();
        model.repeat_what_is_not_durable();
      } else {
        model.change();
      }
      model.check();
      if (HasFailure()) return;
    }
    EXPECT_GT(storage->bounds().start, 0U) << "retention never took part";
  }
}

std::string payload_for(QueueOffset offset) {
  return std::to_string(offset) + std::string(500, '.');
}

/// Reads up to `total`, in a queue that is appended to `batch` records at a time.
void follow_queue(const Storage& storage, QueueKey queue, QueueOffset batch, QueueOffset total) {
  QueueOffset next = 0;
  const auto check_found = [](const Record& record) {
    EXPECT_EQ(record.payload, payload_for(record.offset));
    return Visit::stop;
  };
  const auto check_next = [&](const Record& record) {
    EXPECT_EQ(record.offset, next++);
    check_found(record);
    return Visit::proceed;
  };
  while (next < total && !testing::Test::HasFailure()) {
    const QueueBounds bounds = storage.queue_bounds(queue, end_of_log);
    EXPECT_EQ(bounds.end % batch, 0) << "part of an append is visible";
    next = std::max(next, bounds.start);
    const auto read = storage.read_queue({.queue = queue, .from = next}, check_next);
    EXPECT_TRUE(read ? *read == next : read.error().cause == Cause::not_found);
    EXPECT_TRUE(storage.find_by_key({.key_hash = queue}, check_found).ok());
    EXPECT_TRUE(storage.find_by_time(queue, 0).ok());
    std::this_thread::yield();
  }
}

TEST_P(StorageConformance, ReadersSyncsAndRetentionRunBesideTheWriter) {
  constexpr QueueOffset batch = 4;
  constexpr QueueOffset total = 4000;
  std::atomic<bool> writing = true;
  std::vector<std::jthread> threads;
  for (const QueueKey queue : {1, 2}) {
    threads.emplace_back([this, queue] { follow_queue(*storage, queue, batch, total); });
  }
  threads.emplace_back([&] {
    while (writing) {
      storage->expire(storage->retention_goal());
      EXPECT_TRUE(sync().ok());
      std::this_thread::yield();
    }
  });

  for (QueueOffset first = 0; first < total; first += batch) {
    std::vector<Draft> drafts;
    for (QueueOffset offset = first; offset < first + batch; ++offset) {
      for (const QueueKey queue : {1, 2})
        drafts.push_back({queue, payload_for(offset), 0, {queue}});
    }
    EXPECT_TRUE(try_append(drafts).ok());
  }
  writing = false;
}

/// Reads a queue whose every record names the epoch of the one before, so that a mix of two logs
/// shows.
void read_one_history(const Storage& storage) {
  Epoch previous = 0;
  const QueueOffset start = storage.queue_bounds(1, end_of_log).start;
  const auto read = storage.read_queue({.queue = 1, .from = start}, [&](const Record& record) {
    if (record.offset > start) {
      EXPECT_EQ(record.payload, payload_for(previous));
    }
    previous = record.epoch;
    return Visit::proceed;
  });
  EXPECT_TRUE(read || read.error().cause == Cause::not_found) << read.error().message;

  const Status found = storage.find_by_key({.key_hash = 7}, [](const Record& record) {
    EXPECT_TRUE(record.payload.ends_with('.'));
    return Visit::proceed;
  });
  EXPECT_TRUE(found.ok()) << found.error().message;

  const Status copied = storage.read_raw(storage.bounds().start, 100'000, [](std::string_view raw) {
    const std::string before(raw);
    std::this_thread::yield();
    EXPECT_TRUE(raw == before) << "the bytes changed under a reader";
  });
  EXPECT_TRUE(copied || copied.error().cause == Cause::not_found) << copied.error().message;
}

TEST_P(StorageConformance, ReadersSyncsAndRetentionRunBesideTruncationAndRestart) {
  std::atomic<Position> floor = 0;
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && !HasFailure()) read_one_history(*storage);
  });
  const std::jthread keeper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      storage->expire(floor);
      EXPECT_TRUE(sync().ok());
      std::this_thread::yield();
    }
  });

  const auto extend = [&] {
    std::vector<Draft> drafts(150, {1, payload_for(epoch), 0, {7}});
    drafts.front().payload = payload_for(storage->bounds().epoch);
    append_all(drafts);
  };
  for (; epoch <= 30; ++epoch) {
    extend();
    const Position kept = end();
    floor = kept;
    extend();
    extend();
    require(epoch % 10 == 0 ? storage->restart_at(kept) : storage->truncate(kept));
    ASSERT_EQ(end(), kept);
  }
}

}  // namespace
}  // namespace keel::conformance
