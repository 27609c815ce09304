// All of Storage that does not depend on where the bytes are kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <keel/storage.hpp>
#include <span>
#include <string_view>
#include <utility>

#include "common/catalog.hpp"

namespace keel::storage {

inline constexpr std::int64_t min_segment_bytes = std::int64_t{64} << 10;

/// A subclass supplies segments, writes frames into them, cuts them, and decides on retention.
class LogStorage : public Storage {
 public:
  LogBounds bounds() const final { return catalog_.bounds(); }
  bool wants_payload_crc() const final { return true; }

  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const final;
  Result<QueueOffset> read_sizes(const QueueRead& read,
                                 FunctionRef<void(RecordSize)> visit) const final;
  Status read_at(Position position, FunctionRef<void(const Record&)> visit) const final;
  Status find_by_key(const KeySearch& search, RecordVisitor visit) const final;
  Result<std::vector<std::uint64_t>> key_hashes_ending_in(std::uint32_t bits) const final;
  Result<QueueOffset> find_by_time(QueueKey queue, TimeMs time) const final;

  QueueBounds queue_bounds(QueueKey queue, Position before) const final {
    return catalog_.queue_bounds(queue, before);
  }
  void set_queue_start(QueueKey queue, QueueOffset start) final {
    catalog_.set_queue_start(queue, start);
  }
  void drop_queue(QueueKey queue) final { catalog_.drop_queue(queue); }

  Status read_raw(Position from, std::size_t enough,
                  FunctionRef<void(std::string_view)> visit) const final;
  Result<Position> append_raw(std::string_view appends,
                              FunctionRef<void(const Record&)> visit) final;

 protected:
  LogStorage(Layout layout, Tail tail) : catalog_(std::move(layout), std::move(tail)) {}

  Catalog& catalog() { return catalog_; }

  /// The size of the append's frames, or `invalid_argument` if it breaks the contract.
  Result<std::size_t> measure(const Append& append, std::span<const Placement> placements) const;

 private:
  /// Writes sound appends that continue the log, all into one segment, and publishes them.
  /// `latest` is the time of the last.
  virtual Result<Position> append_frames(std::string_view frames, TimeMs latest) = 0;

  Result<Visit> visit_key_hits(const LogView& view, std::span<const Position> hits,
                               const KeySearch& search, RecordVisitor visit) const;

  Catalog catalog_;
};

}  // namespace keel::storage
