#include "admin/scan.hpp"

#include <fmt/core.h>

#include "client/queue_reader.hpp"

namespace keel::admin {
namespace {

/// Polls return only for messages, so this is how soon the end is seen behind filtered ones.
constexpr client::Duration scan_poll{5};
constexpr std::chrono::seconds max_stall{30};

/// Moves the start of each range to the consumer's position, and releases the finished queues.
void advance(std::map<Queue, OffsetRange>& left, client::PullConsumer& consumer) {
  for (auto& [queue, span] : left) {
    span.from = consumer.position(queue).value_or(span.from);
    if (span.from >= span.end) consumer.release(queue);
  }
  std::erase_if(left, [](const auto& entry) { return entry.second.from >= entry.second.end; });
}

}  // namespace

Result<std::map<Queue, OffsetRange>> measure(Cluster& cluster, const ScanRange& range) {
  const Result<client::RoutePtr> route = cluster.routes().fetch(range.topic);
  if (!route) return route.error();
  if ((*route)->readable.empty()) {
    return Error{
        Cause::forbidden,
        fmt::format("topic \"{}\" has no readable queue. See `keel topic describe`.", range.topic)};
  }
  client::QueueReader reading{cluster.session(), cluster.routes(), range.group};
  std::map<Queue, OffsetRange> spans;
  for (const Queue& queue : (*route)->readable) {
    const auto committed =
        range.group.empty() ? std::optional<QueueOffset>{} : reading.committed(queue);
    if (!committed) return committed.error();
    const Result<QueueOffset> start =
        reading.find(queue, committed->has_value() ? client::Start::first() : range.from);
    if (!start) return start.error();
    const Result<QueueOffset> end = reading.find(queue, client::Start::last());
    if (!end) return end.error();
    spans[queue] = {std::min(std::max(committed->value_or(0), *start), *end), *end};
  }
  return spans;
}

std::int64_t messages_in(const std::map<Queue, OffsetRange>& spans) {
  std::int64_t count = 0;
  for (const auto& [queue, span] : spans) count += span.end - span.from;
  return count;
}

Status scan(Cluster& cluster, const ScanRange& range, ScanVisitor visit,
            const OnProgress& on_progress) {
  auto consumer = client::PullConsumer::create(
      {.connection = cluster.connection(), .filter = range.filter, .pull_batch = 1'024});
  if (!consumer) return consumer.error();
  Result<std::map<Queue, OffsetRange>> left = measure(cluster, range);
  if (!left) return left.error();
  for (const auto& [queue, span] : *left) {
    if (span.from < span.end) consumer->seek(queue, span.from);
  }

  const std::int64_t total = messages_in(*left);
  std::int64_t done = 0;
  auto last_moved = client::Clock::now();
  while (done < total) {
    Result<std::vector<client::Received>> messages = consumer->poll(scan_poll);
    if (!messages) return messages.error();
    std::erase_if(*messages,
                  [&](const auto& one) { return one.offset >= left->at(one.queue).end; });
    if (!messages->empty()) {
      const Result<bool> goes_on = visit(*messages);
      if (!goes_on || !*goes_on) return goes_on ? Status{} : goes_on.error();
    }
    advance(*left, *consumer);
    const std::int64_t reached = total - messages_in(*left);
    if (std::exchange(done, reached) != reached) last_moved = client::Clock::now();
    if (on_progress) on_progress(done, total);
    if (client::Clock::now() - last_moved > max_stall) {
      const auto& [queue, span] = *left->begin();
      return Error{
          Cause::unavailable,
          fmt::format("{} gives nothing past offset {} of queue {} of topic \"{}\", though "
                      "it ended at {}. See that broker's log.",
                      queue.broker, span.from, queue.id, queue.topic, span.end)};
    }
  }
  return {};
}

}  // namespace keel::admin
