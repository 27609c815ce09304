// Reading what a topic holds now, and no more.
#pragma once

#include <keel/client/pull_consumer.hpp>

#include "admin/cluster.hpp"

namespace keel::admin {

struct ScanRange {
  std::string topic;
  client::Filter filter = {};
  client::Start from = client::Start::first();
  /// If set, a queue starts at this group's offset, if it has one. No offset is moved.
  std::string group = {};
};

struct OffsetRange {
  QueueOffset from = 0;
  QueueOffset end = 0;
};

/// The part of each readable queue that the range covers just now.
Result<std::map<Queue, OffsetRange>> measure(Cluster& cluster, const ScanRange& range);

std::int64_t messages_in(const std::map<Queue, OffsetRange>& spans);

/// Gets the next messages of one queue. False ends the scan.
using ScanVisitor = FunctionRef<Result<bool>(std::vector<client::Received>& messages)>;

Status scan(Cluster& cluster, const ScanRange& range, ScanVisitor visit,
            const OnProgress& on_progress = {});

}  // namespace keel::admin
