#include "broker/consume/topic_lister.hpp"

#include <algorithm>
#include <keel/names.hpp>
#include <map>

#include "broker/consume/listing_builder.hpp"
#include "broker/log/filter_allowance.hpp"
#include "broker/log/redriven.hpp"

namespace keel::broker {
namespace {

/// Gives the offsets of several queues in the order of the log, or in its reverse.
class QueueMerge {
 public:
  /// One queue, with the offsets that it has left. The next of them is at one of their ends.
  struct Head {
    QueueKey queue = 0;
    QueueBounds left = {};
    QueueOffset offset = 0;
    Position position = 0;
  };

  /// With a consumer group, it passes over the dead letters which that has redriven.
  QueueMerge(const BrokerLog& log, const MessageReader& messages, bool newest_first, GroupId group)
      : log_(log), messages_(messages), newest_first_(newest_first), group_(group) {}

  Status add(QueueKey queue, QueueBounds left) {
    while (true) {
      if (group_ != 0 && newest_first_) {
        left.end = end_of_not_redriven(*log_.read(), {group_, queue}, left.end);
      } else if (group_ != 0) {
        left.start = first_not_redriven(*log_.read(), {group_, queue}, left.start);
      }
      if (left.start >= left.end) return {};
      const QueueOffset offset = newest_first_ ? left.end - 1 : left.start;
      const Result<Position> position = messages_.position_of(queue, offset);
      if (position) {
        heads_.emplace(newest_first_ ? ~*position : *position,
                       Head{queue, left, offset, *position});
        return {};
      }
      if (position.error().cause != Cause::not_found) return position.error();
      // Retention or a repair has taken it.
      left = without_next(left);
      left.start = std::max(left.start, messages_.bounds(queue).start);
    }
  }

  bool is_empty() const { return heads_.empty(); }
  const Head& next() const { return heads_.begin()->second; }

  Status advance() {
    const Head passed = next();
    heads_.erase(heads_.begin());
    return add(passed.queue, without_next(passed.left));
  }

  std::int64_t count_left() const {
    std::int64_t count = 0;
    for (const auto& [rank, head] : heads_) count += head.left.end - head.left.start;
    return count;
  }

 private:
  QueueBounds without_next(QueueBounds left) const {
    return newest_first_ ? QueueBounds{left.start, left.end - 1}
                         : QueueBounds{left.start + 1, left.end};
  }

  const BrokerLog& log_;
  const MessageReader& messages_;
  const bool newest_first_;
  const GroupId group_;
  /// The first comes next.
  std::multimap<std::uint64_t, Head> heads_;
};

/// Passes the merge's messages through the filter, until the step is full or has done its work.
Status take_from_merge(QueueMerge& merge, Scanner& scanner, GroupId tools,
                       const SharedFilter& filter, ListingBuilder& builder) {
  FilterAllowance allowance;
  for (bool is_first = true; !merge.is_empty() && !builder.is_full(); is_first = false) {
    const QueueMerge::Head& head = merge.next();
    bool fits = true;
    ReadBudget one{.messages = 1};
    const Result<ScanResult> scanned =
        scanner.scan({{tools, head.queue}, head.offset, filter, false, 1}, one,
                     [&](const Message& message) { return fits = builder.add(message); });
    // What comes before a damaged message is listed, and the next step reports the damage.
    if (!scanned && scanned.error().cause != Cause::not_found)
      return is_first ? scanned.error() : Status{};
    if (!fits) break;
    if (Status advanced = merge.advance(); !advanced) return advanced;
    if (filter && !allowance.count_one()) break;
  }
  return {};
}

}  // namespace

Result<std::vector<QueueKey>> TopicLister::readable_queues(const TopicListing& listing) const {
  const Topic topic = log_.read()->topics.get(listing.topic);
  if (topic.id == 0) return no_such_topic(listing.topic);
  if ((topic.config.permissions & catalog_.permissions() & permission::read) == 0) {
    return fail(Cause::forbidden,
                "topic \"{}\" may not be read here. Give it and the broker read permission.",
                listing.topic);
  }
  std::vector<QueueKey> queues;
  for (std::int32_t id = 0; id < topic.config.read_queues; ++id) {
    if (listing.queue_id.value_or(id) == id) queues.push_back(queue_key(topic.id, id));
  }
  if (queues.empty() && listing.queue_id)
    return no_such_queue(listing.topic, *listing.queue_id, topic.config.read_queues);
  return queues;
}

Result<QueueBounds> TopicLister::remaining(const TopicListing& listing, QueueKey queue,
                                           Position end) const {
  const ListingStep& step = listing.step;
  QueueBounds left = messages_.queues().queue_bounds(queue, end);
  if (listing.lowest > 0 && left.start < left.end) {
    const Result<QueueOffset> lowest = messages_.queues().find_by_position(queue, listing.lowest);
    if (!lowest) return lowest.error();
    left.start = std::max(left.start, *lowest);
  }
  if (left.start >= left.end) return left;

  // Newest first, the border lies just after the offset or the time, so that it is included.
  const int after = step.newest_first ? 1 : 0;
  Result<QueueOffset> border = step.newest_first ? left.end : left.start;
  if (step.mark) {
    border = messages_.queues().find_by_position(queue, std::min(*step.mark, end));
  } else if (listing.offset) {
    border = std::min(*listing.offset, max_offset) + after;
  } else if (listing.time) {
    constexpr TimeMs latest = TimeMs{1} << 60;
    border = messages_.offset_at(queue, std::clamp<TimeMs>(*listing.time, 0, latest) + after);
  }
  if (!border) return border.error();
  (step.newest_first ? left.end : left.start) = std::clamp(*border, left.start, left.end);
  return left;
}

Result<SharedFilter> TopicLister::compile(const FilterExpression& filter) const {
  Result<SharedFilter> selector = filters_.find(filter);
  if (!selector) return selector;
  const auto compiled = scanner_.await_compiled(*selector, false);
  if (!compiled) return compiled.error();
  return selector;
}

Result<ListingPart> TopicLister::list(const TopicListing& listing) const {
  const ListingStep& step = listing.step;
  if (const Status valid = check_step(step); !valid) return valid.error();
  const Result<std::vector<QueueKey>> queues = readable_queues(listing);
  if (!queues) return queues.error();
  const Result<SharedFilter> filter = compile(listing.filter);
  if (!filter) return filter.error();
  const auto id_of = [&](std::string_view name) {
    return log_.read()->groups.get(std::string{name}).id;
  };
  const bool lists_dead =
      listing.only_dead_letters && listing.topic.starts_with(dead_letter_prefix);
  const GroupId group = lists_dead ? id_of(listing.topic.substr(dead_letter_prefix.size())) : 0;

  ListingPart part{.end = messages_.committed_end()};
  QueueMerge merge{log_, messages_, step.newest_first, group};
  for (const QueueKey queue : *queues) {
    const Result<QueueBounds> left = remaining(listing, queue, part.end);
    if (const Status added = left ? merge.add(queue, *left) : left.error(); !added)
      return added.error();
    if (!lists_dead) continue;
    const QueueBounds bounds = messages_.bounds(queue);
    part.dead_letters += count_not_redriven(*log_.read(), {group, queue}, bounds);
  }

  ListingBuilder builder{step};
  const Status taken = take_from_merge(merge, scanner_, id_of(tools_group), *filter, builder);
  if (!taken) return taken.error();
  part.messages = builder.take();
  part.unexamined = merge.count_left();
  part.has_more = !merge.is_empty();
  if (!part.has_more) {
    part.next = step.newest_first ? 0 : std::max(part.end, step.mark.value_or(0));
    return part;
  }
  const QueueMerge::Head& next = merge.next();
  part.next = next.position + (step.newest_first ? 1 : 0);
  // If it cannot be read, the next step tells why.
  std::ignore = messages_.read_one(
      next.queue, next.offset, [&](const Message& message) { part.reached = message.store_time; });
  return part;
}

}  // namespace keel::broker
