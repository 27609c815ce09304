#include "commitlog/read_only_log.hpp"

#include <optional>
#include <utility>

#include "commitlog/settings.hpp"
#include "commitlog/store_folder.hpp"
#include "common/log_storage.hpp"
#include "common/random_number.hpp"

namespace keel::storage {
namespace {

class ReadOnlyLog final : public LogStorage {
 public:
  ReadOnlyLog(Layout layout, Tail tail, std::string note)
      : LogStorage(std::move(layout), std::move(tail)), note_(std::move(note)) {}

  void hold_lock_of(StoreFolder folder) { folder_ = std::move(folder); }

  StorageTraits traits() const override { return {.identity = identity_}; }
  Result<std::string> note() const override { return note_; }
  Position retention_goal() override { return 0; }
  void expire(Position /*floor*/) override {}

  Result<Position> append(const Append& /*append*/, std::span<Placement> /*placements*/) override {
    return is_read_only();
  }
  void sync(Position /*end*/, std::function<void(Status)> done) override { done(is_read_only()); }
  Status truncate(Position /*end*/) override { return is_read_only(); }
  Status restart_at(Position /*start*/) override { return is_read_only(); }
  Status keep_note(std::string_view /*note*/) override { return is_read_only(); }

 private:
  static Error is_read_only() { return {Cause::forbidden, "the store is open only for reading."}; }

  Result<Position> append_frames(std::string_view /*frames*/, TimeMs /*latest*/) override {
    return is_read_only();
  }

  const std::string note_;
  const std::uint64_t identity_ = random_number();
  std::optional<StoreFolder> folder_;
};

/// A follower may have cut its log since the run was made. An epoch has one writer, so a record of
/// the run's last epoch right after it shows that the run describes this log.
bool is_continued(const Layout& layout, const Run& run) {
  const Position end = run.extent().end;
  const auto next = Frame::verify(layout.bytes_at(end, end_of_log), end);
  return next && next->epoch() == run.extent().epoch;
}

/// Gives `layout` the runs that follow each other from its start, and returns the tail after them.
Tail adopt_runs(Layout& layout, const std::vector<RunPtr>& runs) {
  Position indexed = layout.start();
  for (const RunPtr& run : runs) {
    if (run->extent().end == layout.start()) {
      if (run->intact()) layout.last_expired = run;
    } else if (run->extent().start == indexed && (layout.start() == 0 || layout.last_expired)) {
      layout.runs.push_back(run);
      indexed = run->extent().end;
    }
  }
  while (!layout.runs.empty() &&
         !(is_continued(layout, *layout.runs.back()) && layout.runs.back()->intact())) {
    layout.runs.pop_back();
  }
  const RunPtr last = layout.runs.empty() ? layout.last_expired : layout.runs.back();
  Tail tail = last ? Tail(*last) : Tail(layout.start());
  if (layout.last_expired) tail.expire_through(*layout.last_expired);
  return tail;
}

std::unique_ptr<ReadOnlyLog> index_segments(std::vector<Segment> segments,
                                            const std::vector<RunPtr>& runs, std::string note) {
  Layout layout;
  layout.segments = std::move(segments);
  if (layout.segments.empty()) layout.segments.emplace_back();
  Tail tail = adopt_runs(layout, runs);
  while (true) {
    const std::string_view bytes = layout.bytes_at(tail.extent().end, end_of_log);
    const std::size_t size = scan_append(bytes, tail.extent().end).size;
    if (size == 0) break;
    for (std::size_t at = 0; at < size; at += Frame(bytes.data() + at).size()) {
      tail.add(Frame(bytes.data() + at));
    }
  }
  return std::make_unique<ReadOnlyLog>(std::move(layout), std::move(tail), std::move(note));
}

}  // namespace

std::vector<RunPtr> map_runs_of(const std::string& store) {
  // A run only saves work, so one that cannot be read is left out.
  const NumberedFiles files = runs_in(store);
  const Result<std::vector<Position>> ends = files.list();
  std::vector<RunPtr> runs;
  if (!ends) return runs;
  for (const Position end : *ends) {
    Result<SharedBytes> bytes = map_file(files.path(end));
    RunPtr run = bytes ? Run::open(std::move(*bytes)) : nullptr;
    if (run && run->extent().end == end) runs.push_back(std::move(run));
  }
  return runs;
}

std::unique_ptr<Storage> open_read_only(std::vector<Segment> segments,
                                        const std::vector<RunPtr>& runs, std::string note) {
  return index_segments(std::move(segments), runs, std::move(note));
}

Result<std::unique_ptr<Storage>> inspect_store(Host host) {
  const std::string path = Settings::read(host).path;
  Result<StoreFolder> folder = StoreFolder::open_existing(path);
  if (!folder) return folder.error();
  Result<std::vector<Segment>> segments = folder->map_segments();
  if (!segments) return segments.error();
  Result<std::string> note = read_note(path);
  if (!note) return note.error();

  auto log = index_segments(std::move(*segments), map_runs_of(path), std::move(*note));
  log->hold_lock_of(std::move(*folder));
  return std::unique_ptr<Storage>{std::move(log)};
}

}  // namespace keel::storage
