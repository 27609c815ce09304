#pragma once

#include <keel/storage.hpp>
#include <memory>

namespace keel {

/// Passes every call on. A storage that wraps another overrides those that it cares about. The one
/// exception is `key_hashes_ending_in`, which a wrapper may pass on if it leaves key hashes alone.
class ForwardingStorage : public Storage {
 public:
  explicit ForwardingStorage(std::unique_ptr<Storage> inner) : inner_(std::move(inner)) {}

  StorageTraits traits() const override { return inner_->traits(); }
  LogBounds bounds() const override { return inner_->bounds(); }
  std::optional<Space> space() const override { return inner_->space(); }
  bool wants_payload_crc() const override { return inner_->wants_payload_crc(); }
  Result<Position> append(const Append& append, std::span<Placement> placements) override {
    return inner_->append(append, placements);
  }
  void sync(Position end, std::function<void(Status)> done) override {
    inner_->sync(end, std::move(done));
  }
  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const override {
    return inner_->read_queue(read, visit);
  }
  Status read_at(Position position, FunctionRef<void(const Record&)> visit) const override {
    return inner_->read_at(position, visit);
  }
  Status find_by_key(const KeySearch& search, RecordVisitor visit) const override {
    return inner_->find_by_key(search, visit);
  }
  Result<QueueOffset> find_by_time(QueueKey queue, TimeMs time) const override {
    return inner_->find_by_time(queue, time);
  }
  QueueBounds queue_bounds(QueueKey queue, Position before) const override {
    return inner_->queue_bounds(queue, before);
  }
  void set_queue_start(QueueKey queue, QueueOffset start) override {
    inner_->set_queue_start(queue, start);
  }
  void drop_queue(QueueKey queue) override { inner_->drop_queue(queue); }
  Position retention_goal() override { return inner_->retention_goal(); }
  std::optional<RetentionLeeway> retention_leeway(TimeMs extra_ms) override {
    return inner_->retention_leeway(extra_ms);
  }
  std::uint64_t unsynced_bytes() const override { return inner_->unsynced_bytes(); }
  void expire(Position floor) override { inner_->expire(floor); }
  Status read_raw(Position from, std::size_t enough,
                  FunctionRef<void(std::string_view)> visit) const override {
    return inner_->read_raw(from, enough, visit);
  }
  Result<Position> append_raw(std::string_view appends,
                              FunctionRef<void(const Record&)> visit) override {
    return inner_->append_raw(appends, visit);
  }
  Status truncate(Position end) override { return inner_->truncate(end); }
  Status restart_at(Position start) override { return inner_->restart_at(start); }
  Result<std::string> note() const override { return inner_->note(); }
  Status keep_note(std::string_view note) override { return inner_->keep_note(note); }
  Status inject(const std::optional<Faults>& faults) override { return inner_->inject(faults); }
  Result<QueueOffset> read_sizes(const QueueRead& read,
                                 FunctionRef<void(RecordSize)> visit) const override {
    return inner_->read_sizes(read, visit);
  }
  SealKey seal_key() const override { return inner_->seal_key(); }
  Status seal(const Seal& seal, std::string_view block, std::string& out) const override {
    return inner_->seal(seal, block, out);
  }
  Status unseal(const Seal& seal, std::string_view sealed, std::string& out) const override {
    return inner_->unseal(seal, sealed, out);
  }
  Status require_seal_keys(std::span<const SealKey> keys) override {
    return inner_->require_seal_keys(keys);
  }

 protected:
  const Storage& wrapped() const { return *inner_; }

 private:
  const std::unique_ptr<Storage> inner_;
};

}  // namespace keel
