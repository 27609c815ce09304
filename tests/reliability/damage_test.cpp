// Flipped bits, and files that are cut or missing, alone and in pairs.

#include <fmt/core.h>

#include <keel/conformance/storage_driver.hpp>
#include <keel/services/offsets.hpp>
#include <keel/services/popping.hpp>

#include "broker/state/queue_keys.hpp"
#include "reliability/rich_store.hpp"
#include "reliability/seeds.hpp"
#include "support/files.hpp"
#include "support/keel_process.hpp"

namespace keel::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

/// The bytes of a file from `first` up to `end`.
struct Wound {
  fs::path file;
  std::size_t first = 0;
  std::size_t end = 0;
};

Wound wound_a_file(Dice& dice, const fs::path& store) {
  std::vector<fs::path> files;
  const fs::path folder = store / (dice.one_in(3) ? "index" : "log");
  if (!dice.one_in(8)) files.assign(fs::directory_iterator{folder}, {});
  std::ranges::sort(files);
  const fs::path file = files.empty() ? store / "synced" : dice.pick(files);
  std::string bytes = exists(file) ? read_file(file) : "";
  if (bytes.empty()) return {file};

  Wound wound{file, dice.below(bytes.size()), bytes.size()};
  if (dice.one_in(8)) {
    fs::remove(file);
    wound.first = 0;
    return wound;
  }
  if (dice.one_in(4)) {
    bytes.resize(wound.first);
  } else {
    bytes[wound.first] = static_cast<char>(bytes[wound.first] ^ (1 << dice.below(8)));
    wound.end = wound.first + 1;
  }
  write_file(file, bytes);
  return wound;
}

class DamageTrial {
 public:
  explicit DamageTrial(unsigned seed) : dice_(seed) {}

  void run() {
    fill();
    std::vector wounds{wound_a_file(dice_, store_.path())};
    if (dice_.one_in(2)) wounds.push_back(wound_a_file(dice_, store_.path()));
    for (Written& record : written_) {
      record.is_hit = std::ranges::any_of(wounds, [&](const Wound& wound) {
        const Position start =
            wound.file.extension() == ".log" ? std::stoull(wound.file.stem()) : end_;
        return start + wound.first < record.end && record.place.position < start + wound.end;
      });
    }
    const TempDir untouched;
    fs::copy(store_.path(), untouched.path(), fs::copy_options::recursive);
    expect_nothing_wrong_is_served(store_.path());
    expect_repair_to_keep_the_rest(untouched.path());
  }

 private:
  struct Written {
    QueueKey queue;
    std::string payload;
    Placement place;
    Position end;
    Position append;
    bool is_hit = false;
  };

  Status open(const fs::path& store) {
    auto opened = rig_.create<Storage>(
        "storage.commitlog",
        fmt::format(
            "path = '{}'\nflush = 'async'\nsegment_size = '64KiB'\ncheckpoint_size = '32KiB'\n"
            "reserve = '0B'",
            store.c_str()));
    if (!opened) return opened.error();
    log_.storage = std::move(*opened);
    return {};
  }

  void fill() {
    must(open(store_.path()));
    while (log_.end() < 150'000) {
      std::vector<conformance::Draft> drafts(1 + dice_.below(3));
      for (conformance::Draft& draft : drafts) {
        draft = {1 + dice_.below(QueueKey{3}),
                 std::to_string(dice_.below(1 << 30)) +
                     std::string(dice_.below(dice_.one_in(2) ? 10 : 4'000), '.')};
      }
      const std::vector<Placement> places = log_.append_all(drafts);
      for (std::size_t i = 0; i < drafts.size(); ++i) {
        const Position end = i + 1 < places.size() ? places[i + 1].position : log_.end();
        written_.push_back(
            {drafts[i].queue, drafts[i].payload, places[i], end, places[0].position});
      }
    }
    end_ = log_.end();
    log_.storage.reset();
  }

  Result<std::optional<std::string>> read(const Written& record) const {
    std::optional<std::string> payload;
    const auto next = log_.storage->read_queue(
        {.queue = record.queue, .from = record.place.offset, .max_scanned = 1},
        [&](const Record& found) {
          EXPECT_EQ(found.position, record.place.position);
          payload = found.payload;
          return Visit::stop;
        });
    if (!next) return next.error();
    return payload;
  }

  /// With no marker, the remains of an append at the log's end pass for a torn write.
  bool is_in_last_append_before_a_hit(const Written& record) const {
    return std::ranges::all_of(written_, [&](const Written& other) {
      return other.append <= record.append || other.is_hit;
    });
  }

  void expect_nothing_wrong_is_served(const fs::path& store) {
    if (const Status opened = open(store); !opened) {
      EXPECT_TRUE(fails(opened, Cause::damaged, "damaged at position"));
      EXPECT_THAT(opened.error().message, HasSubstr(".log"));
      return;
    }
    bool is_whole = true;
    for (const Written& record : written_) {
      const auto payload = read(record);
      if (payload && *payload) {
        EXPECT_TRUE(*payload == record.payload && !record.is_hit) << record.place.position;
      } else {
        EXPECT_TRUE(record.is_hit || fails(payload, Cause::damaged) ||
                    is_in_last_append_before_a_hit(record))
            << "a start has destroyed " << record.place.position;
        is_whole = false;
      }
    }
    if (!is_whole) {
      EXPECT_THAT(rig_.log(), HasSubstr("damaged"));
    }
    log_.storage.reset();
  }

  void expect_repair_to_keep_the_rest(const fs::path& store) {
    const Checkup found = must(check_store(store, CheckMode::verify));
    const auto sound = std::ranges::count(written_, false, &Written::is_hit);
    EXPECT_EQ(found.sound_records, sound);
    EXPECT_TRUE(sound == std::ssize(written_) || !found.flaws.empty());
    EXPECT_EQ(must(check_store(store, CheckMode::repair)).flaws, found.flaws);
    EXPECT_THAT(must(check_store(store, CheckMode::verify)).flaws, testing::IsEmpty());

    must(open(store));
    for (const Written& record : written_) {
      const auto payload = read(record);
      EXPECT_TRUE(record.is_hit ? !payload || !*payload : payload && *payload == record.payload)
          << record.place.position;
    }
    EXPECT_TRUE(log_.storage->traits().tail_may_be_lost);
    log_.storage.reset();
  }

  Dice dice_;
  TempDir store_;
  PluginRig rig_;
  conformance::StorageDriver log_;
  std::vector<Written> written_;
  Position end_ = 0;
};

TEST(Damage, IsNeverServedOrSilentAndARepairKeepsEverySoundRecord) {
  for (unsigned seed = 0; seed < seed_count(60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EXPECT_NO_THROW(DamageTrial{seed}.run());
  }
}

TEST(Repair, KeepsTheSoundStartOfACutAppendWhenTheMarkerIsDamagedToo) { DamageTrial{257}.run(); }

std::string repair(const fs::path& store) {
  write_file(store / "keel.toml",
             "[transport.remoting]\n[replication.standalone]\n[storage.commitlog]\npath = "
             "'.'\nreserve = '0B'");
  const Finished repaired = run_keel({"store", "repair", "-c", "keel.toml"}, store);
  EXPECT_EQ(repaired.exit_code, 0) << repaired.errors;
  return repaired.output;
}

/// Stops the broker, and flips a bit in the last change to its state.
void spoil_last_change(TestBroker& broker) {
  Position last = 0;
  const QueueOffset end = broker.storage().queue_bounds(broker::changes_queue, end_of_log).end;
  must(broker.storage().read_queue({broker::changes_queue, end - 1}, [&](const Record& record) {
    last = record.position;
    return Visit::stop;
  }));
  broker.stop();
  for (const fs::path& segment : fs::directory_iterator{broker.directory.path() / "log"}) {
    std::string bytes = read_file(segment);
    if (const Position at = last - std::stoull(segment.stem()); at < bytes.size()) ++bytes[at + 20];
    write_file(segment, bytes);
  }
}

void repair_and_use(Dice dice) {
  const TempDir store;
  fs::copy(format_1_store, store.path(), fs::copy_options::recursive);
  for (int wounds = 1 + dice.below(3); wounds > 0; --wounds) wound_a_file(dice, store.path());
  repair(store.path());

  TestBroker broker{rich_store_setup(store.path())};
  must(broker->catalog.put_topic("orders", {}));
  must(broker->catalog.put_topic("fresh", {}));
  EXPECT_EQ(broker->offsets.bounds({"fresh", 0}).end, 0);
  broker.advance(days);
  must(broker.send(orders, "new"));
  EXPECT_EQ(broker.bodies(orders).back(), "new");
  Texts popped;
  must(broker->popping.pop({.group = "billing", .queue = orders, .from_first = true},
                           [&](const Message& message) { popped.emplace_back(message.body); }));
  EXPECT_THAT(popped, testing::Contains("new"));

  broker.advance(30 * days);
  broker.settle();
  broker.restart();
  EXPECT_TRUE(broker->catalog.find_topic("fresh"));
}

TEST(Damage, ABrokerWorksAfterARepairWhateverWasLost) {
  for (unsigned seed = 0; seed < seed_count(40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EXPECT_NO_THROW(repair_and_use(Dice{seed}));
  }
}

TEST(Repair, ADroppedSnapshotIsMadeUpForByEarlierChanges) {
  TestBroker broker{{}};
  must(broker.send(orders, "read"));
  for (int i = 0; i < 50'000; ++i) must(broker->offsets.commit("g", orders, i % 2));
  broker.settle();
  ASSERT_EQ(broker.storage().queue_bounds(broker::snapshots_queue, end_of_log).end, 1);
  spoil_last_change(broker);
  repair(broker.directory.path());
  for (int start = 0; start < 2; ++start) {
    broker.restart();
    EXPECT_EQ(broker->offsets.committed("g", orders), 1);
  }
}

TEST(Repair, NamesADelayedMessageThatHasLostItsTimer) {
  TestBroker broker{{}};
  must(broker.send(orders, "x", {{"DELAY", "1"}, {"UNIQ_KEY", "safe"}}));
  must(broker.send(orders, "x", {{"DELAY", "1"}, {"UNIQ_KEY", "stranded"}}));
  spoil_last_change(broker);
  EXPECT_THAT(
      repair(broker.directory.path()),
      testing::AllOf(HasSubstr("\"stranded\" of topic orders"), testing::Not(HasSubstr("safe"))));
}

TEST(StoreCommands, NameTheDamageAndWhatTheyDrop) {
  TestBroker broker{{}};
  for (const char* body : {"first", "second", "third"}) must(broker.send(orders, body));
  const TempDir folder;
  const auto store = [&](const char* command, std::string_view replication = "standalone") {
    write_file(
        folder.path() / "keel.toml",
        fmt::format("[transport.remoting]\n[replication.{}]\n[storage.commitlog]\npath = '{}'",
                    replication, broker.directory.path().c_str()));
    return run_keel({"store", command, "-c", "keel.toml"}, folder.path());
  };
  EXPECT_THAT(store("verify").errors, HasSubstr("in use by another broker"));
  broker.stop();
  EXPECT_EQ(store("verify").exit_code, 0);

  const fs::path segment = broker.directory.path() / "log/00000000000000000000.log";
  std::string bytes = read_file(segment);
  ++bytes.at(bytes.find("second"));
  write_file(segment, bytes);
  const Finished verified = store("verify");
  EXPECT_EQ(verified.exit_code, 1);
  EXPECT_THAT(verified.output,
              testing::AllOf(HasSubstr("damaged at position"), HasSubstr(segment)));
  EXPECT_THAT(store("repair", "master_slave").errors, HasSubstr("--last-copy"));
  EXPECT_EQ(read_file(segment), bytes);

  EXPECT_THAT(store("repair").output,
              HasSubstr("dropped offsets 1 to 1 of queue 0 of topic orders"));
  EXPECT_EQ(store("verify").exit_code, 0);
  broker.start();
  EXPECT_THAT(broker.bodies(orders), testing::ElementsAre("first", "third"));
}

}  // namespace
}  // namespace keel::test
