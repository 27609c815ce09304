// Count the calls of the plugins that the broker reaches through a C++ interface.
#pragma once

#include <keel/replication.hpp>

#include <keel/forwarding_storage.hpp>
#include "common/call_meter.hpp"

namespace keel::node {

/// Appends and reads. The time of a read includes what is done with its records.
class MeteredStorage final : public ForwardingStorage {
 public:
  MeteredStorage(Host host, std::unique_ptr<Storage> inner)
      : ForwardingStorage(std::move(inner)), meter_(host) {}

  Result<Position> append(const Append& append, std::span<Placement> placements) override {
    return meter_.measure([&] { return ForwardingStorage::append(append, placements); });
  }
  Result<Position> append_raw(std::string_view appends,
                              FunctionRef<void(const Record&)> visit) override {
    return meter_.measure([&] { return ForwardingStorage::append_raw(appends, visit); });
  }
  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const override {
    return meter_.measure([&] { return ForwardingStorage::read_queue(read, visit); });
  }
  Status read_at(Position position, FunctionRef<void(const Record&)> visit) const override {
    return meter_.measure([&] { return ForwardingStorage::read_at(position, visit); });
  }
  Status find_by_key(const KeySearch& search, RecordVisitor visit) const override {
    return meter_.measure([&] { return ForwardingStorage::find_by_key(search, visit); });
  }
  Result<std::vector<std::uint64_t>> key_hashes_ending_in(std::uint32_t bits) const override {
    return wrapped().key_hashes_ending_in(bits);
  }

 private:
  const CallMeter meter_;
};

/// The plugin counts its own errors, which happen on its own threads.
class MeteredReplication final : public Replication {
 public:
  MeteredReplication(Host host, std::unique_ptr<Replication> inner)
      : inner_(std::move(inner)), meter_(host) {}

  Result<std::string> start(const ReplicationContext& context) override {
    return inner_->start(context);
  }
  void stored(Position end) override {
    const auto start = CallMeter::Clock::now();
    inner_->stored(end);
    meter_.add(1, CallMeter::Clock::now() - start);
  }
  void appended() override { inner_->appended(); }
  void stop() override { inner_->stop(); }
  ReplicaState state() const override { return inner_->state(); }
  Result<std::uint32_t> transfer(std::optional<std::uint32_t> to) override {
    return inner_->transfer(to);
  }
  void prepare_to_stop() override { inner_->prepare_to_stop(); }

 private:
  const std::unique_ptr<Replication> inner_;
  const CallMeter meter_;
};

}  // namespace keel::node
