// Short forms of the storage calls, for tests. An unexpected error throws, which fails the test.
#pragma once

#include <cstdint>
#include <future>
#include <keel/conformance/calls.hpp>
#include <keel/storage.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keel::conformance {

using Payloads = std::vector<std::string>;

/// Empty for a success.
template <typename Outcome>
std::optional<Cause> cause_of(const Outcome& outcome) {
  return outcome.ok() ? std::nullopt : std::optional(outcome.error().cause);
}

/// A RecordDraft that owns its bytes.
struct Draft {
  QueueKey queue = 0;
  std::string payload;
  std::int32_t tag_hash = 0;
  std::vector<std::uint64_t> key_hashes;
};

struct StorageDriver {
  Result<std::vector<Placement>> try_append(const std::vector<Draft>& drafts,
                                            bool may_use_reserve = false) const {
    std::vector<RecordDraft> records;
    records.reserve(drafts.size());
    for (const Draft& draft : drafts) {
      records.push_back({draft.queue, draft.tag_hash, draft.key_hashes, {draft.payload}});
    }
    std::vector<Placement> placements(records.size());
    const auto end = storage->append({epoch, time, records, may_use_reserve}, placements);
    if (!end) return end.error();
    return placements;
  }

  std::vector<Placement> append_all(const std::vector<Draft>& drafts) const {
    return value_of(try_append(drafts));
  }

  Placement append(const Draft& draft) const { return append_all({draft}).front(); }

  /// Adds at least `bytes` to the log, and returns the payloads, which all differ.
  Payloads fill(QueueKey queue, std::uint64_t bytes, std::uint64_t key_hash = 0) const {
    Payloads payloads;
    for (std::uint64_t added = 0; added < bytes; added += payloads.back().size()) {
      payloads.push_back(std::to_string(storage->bounds().end) + std::string(2000, '.'));
      append({.queue = queue, .payload = payloads.back(), .key_hashes = {key_hash}});
    }
    return payloads;
  }

  Status sync() const {
    const auto done = std::make_shared<std::promise<Status>>();
    std::future<Status> status = done->get_future();
    storage->sync(storage->bounds().end, [done](const Status& s) { done->set_value(s); });
    return status.get();
  }

  /// Sets `next` to what the read returned.
  Payloads read(const QueueRead& request) {
    Payloads payloads;
    next = value_of(storage->read_queue(request, Collector{&payloads}));
    return payloads;
  }

  Payloads find(const KeySearch& search) const {
    Payloads payloads;
    require(storage->find_by_key(search, Collector{&payloads}));
    return payloads;
  }

  Result<std::string> payload_at(Position position) const {
    std::string payload;
    const Status status = storage->read_at(position, [&](const Record& r) { payload = r.payload; });
    if (!status) return status.error();
    return payload;
  }

  Result<std::string> raw(Position from, std::size_t enough = std::size_t{1} << 20) const {
    std::string bytes;
    const Status status = storage->read_raw(from, enough, [&](std::string_view b) { bytes = b; });
    if (!status) return status.error();
    return bytes;
  }

  Result<Position> try_append_raw(std::string_view appends) const {
    return storage->append_raw(appends, [](const Record&) {});
  }

  /// Copies what `source` has past the end of this log.
  void catch_up(const StorageDriver& source, std::size_t enough = std::size_t{1} << 20) const {
    for (Position at = end(); at < source.end();) {
      at = value_of(try_append_raw(value_of(source.raw(at, enough))));
    }
  }

  Position end() const { return storage->bounds().end; }
  QueueBounds bounds_of(QueueKey queue) const { return storage->queue_bounds(queue, end_of_log); }

  struct Collector {
    Payloads* payloads;
    Visit operator()(const Record& record) const {
      payloads->emplace_back(record.payload);
      return Visit::proceed;
    }
  };

  std::unique_ptr<Storage> storage;
  /// Those of the appends to come.
  Epoch epoch = 1;
  TimeMs time = 0;
  QueueOffset next = 0;
};

}  // namespace keel::conformance
