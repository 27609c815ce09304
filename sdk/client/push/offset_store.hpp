#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "client/queue_reader.hpp"

namespace keel::client {

using QueueOffsets = std::map<Queue, QueueOffset>;

/// Where a push consumer keeps how far it has read.
///
/// Threading: one caller at a time.
class OffsetStore {
 public:
  static std::unique_ptr<OffsetStore> on_brokers(QueueReader& reader);
  /// Creates the file if it is not there, and keeps other consumers from using it.
  static Result<std::unique_ptr<OffsetStore>> in_file(const std::filesystem::path& file);

  virtual ~OffsetStore() = default;

  virtual Result<std::optional<QueueOffset>> find(const Queue& queue) = 0;
  /// After an error, some of them may have been stored.
  virtual Status store(const QueueOffsets& offsets) = 0;
};

}  // namespace keel::client
