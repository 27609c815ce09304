#include "commitlog/damage_scan.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "common/frame.hpp"

namespace keel::storage {
namespace {

/// Walks one segment from sound frame to sound frame.
class SegmentWalk {
 public:
  /// The segment should reach `end`.
  SegmentWalk(const Segment& segment, Position end)
      : start_(segment.start), end_(end), bytes_(segment.bytes.view().substr(0, end - start_)) {}

  std::optional<Frame> frame_at(Position position) const {
    if (position - start_ >= bytes_.size()) return std::nullopt;
    const auto frame = Frame::verify(bytes_.substr(position - start_), position);
    if (!frame) return std::nullopt;
    // Only a frame that was forged inside a payload can leave less than a header behind it.
    const std::uint64_t rest = end_ - position - frame->size();
    return rest == 0 || rest >= Frame::header_bytes ? frame : std::nullopt;
  }

  /// Where sound frames resume after the unsound one at `fault`, or else the end.
  Position resume_after(Position fault) const {
    const Position present = start_ + bytes_.size();
    if (fault + Frame::header_bytes > present) return end_;

    // The size is rarely the part that is damaged, and using it skips any payload that looks like a
    // frame.
    const Position claimed = fault + Frame(&bytes_[fault - start_]).size();
    Position next = fault + Frame::header_bytes;
    if (claimed >= next && (claimed == end_ || frame_at(claimed))) return claimed;
    while (next < present && !frame_at(next)) ++next;
    return next < present ? next : end_;
  }

 private:
  Position start_;
  Position end_;
  std::string_view bytes_;
};

class DamageScanner {
 public:
  explicit DamageScanner(const Layout& layout) : layout_(layout) {
    if (!layout.last_expired) return;
    epoch_ = layout.last_expired->extent().epoch;
    time_ = layout.last_expired->extent().latest;
  }

  void walk(const Segment& segment, Position end) {
    const SegmentWalk frames{segment, end};
    for (Position position = segment.start; position < end;) {
      if (const std::optional<Frame> frame = frames.frame_at(position)) {
        pass(*frame);
        position += frame->size();
        continue;
      }
      const Position next = frames.resume_after(position);
      const auto room = static_cast<QueueOffset>((next - position) / Frame::header_bytes);
      found_.holes.push_back({position, next, epoch_, time_, {}, room});
      total_room_ += room;
      position = next;
    }
  }

  DamageReport finish() && { return std::move(found_); }

 private:
  struct Queue {
    QueueOffset end = 0;
    /// The first hole after its last record.
    std::size_t next_hole = 0;
  };

  void pass(const Frame& frame) {
    epoch_ = frame.epoch();
    time_ = frame.time();
    if (!frame.is_dropped()) ++found_.sound_records;
    if (frame.queue() == Frame::no_queue) return;

    const auto [known, is_first] = queues_.try_emplace(frame.queue());
    Queue& queue = known->second;
    const LostRecords gap{frame.queue(), is_first ? expired_end(frame.queue()) : queue.end,
                          frame.offset()};
    // A gap that the holes could not have held is a queue that was set to start later.
    if (gap.first < gap.end && gap.end - gap.first <= total_room_ &&
        queue.next_hole < found_.holes.size()) {
      found_.losses.push_back(gap);
      if (!is_first) bridge(gap, queue.next_hole);
    }
    queue = {frame.offset() + 1, found_.holes.size()};
  }

  QueueOffset expired_end(QueueKey queue) const {
    const auto listed = layout_.last_expired ? layout_.last_expired->find(queue) : std::nullopt;
    return listed ? listed->end() : 0;
  }

  /// Each lost record took a header's room in one of these holes. Gaps come here in the order in
  /// which they close, so filling the earliest holes first leaves room for all.
  void bridge(LostRecords gap, std::size_t first_hole) {
    for (Hole& hole : std::span{found_.holes}.subspan(first_hole)) {
      const QueueOffset taken = std::min(hole.room, gap.end - gap.first);
      if (taken == 0) continue;
      hole.stands_for.push_back({gap.queue, gap.first, gap.first + taken});
      hole.room -= taken;
      gap.first += taken;
    }
  }

  const Layout& layout_;
  DamageReport found_;
  std::unordered_map<QueueKey, Queue> queues_;
  QueueOffset total_room_ = 0;
  Epoch epoch_ = 0;
  TimeMs time_ = 0;
};

}  // namespace

DamageReport scan_for_damage(const Layout& layout, Position end) {
  DamageScanner scanner{layout};
  for (const Segment& segment : layout.segments) {
    const bool is_last = &segment == &layout.segments.back();
    scanner.walk(segment, is_last ? end : std::min(end, std::next(&segment)->start));
  }
  return std::move(scanner).finish();
}

SoundEnds last_sound_ends(const Layout& layout) {
  const Segment& last = layout.segments.back();
  const SegmentWalk frames{last, end_of_log};
  SoundEnds ends{last.start, last.start};
  for (Position position = last.start; position != end_of_log;) {
    const std::optional<Frame> frame = frames.frame_at(position);
    position = frame ? position + frame->size() : frames.resume_after(position);
    if (frame) ends.frame = position;
    if (frame && frame->ends_append()) ends.append = position;
  }
  return ends;
}

}  // namespace keel::storage
