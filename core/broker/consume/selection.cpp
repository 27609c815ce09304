#include "broker/consume/selection.hpp"

#include <bit>
#include <optional>

#include "broker/consume/message_copies.hpp"

namespace keel::broker {
namespace {

/// Judges one message after another, and says where the read must end.
struct MessageJudge {
  CompiledFilter::Matcher* matcher;
  TimeSlice* slice;
  ReadBudget& budget;
  MessageTaker take;
  ReadEnd end;
  bool has_stopped = false;

  /// Returns false once the read must end.
  bool judge(const Message& message) {
    const Result<bool> wanted = matcher == nullptr ? true : matcher->matches(message);
    if (!wanted || (*wanted && !take(message))) {
      end = {message.offset, wanted ? Status{} : wanted.error()};
      has_stopped = true;
    } else {
      end.next = message.offset + 1;
      budget.examine(message);
      has_stopped = (slice != nullptr && !slice->count(message, *wanted)) || budget.is_spent();
    }
    return !has_stopped;
  }
};

ReadEnd judge_copies(const MessageReader& messages, QueueRead read, MessageJudge judge) {
  constexpr std::int32_t least_copied_messages = 32;
  const QueueOffset last = read.from + static_cast<QueueOffset>(read.max_scanned);
  MessageCopies copies;
  while (read.from < last) {
    ReadBudget chunk = ReadBudget::for_reply(std::max(judge.budget.messages, least_copied_messages),
                                             std::numeric_limits<std::size_t>::max());
    read.max_scanned = last - read.from;
    copies.truncate(0);
    ReadEnd copied =
        read_matching(messages, read, nullptr, nullptr, chunk, [&](const Message& message) {
          const bool fits = chunk.take(message);
          if (fits) copies.add(message);
          return fits;
        });
    copies.for_each([&](const Message& message) { return judge.judge(message); });
    if (judge.has_stopped) return judge.end;
    if (!copied.outcome || copied.next == read.from) return copied;
    read.from = copied.next;
  }
  return {last};
}

}  // namespace

bool TimeSlice::count(const Message& message, bool was_taken) {
  constexpr std::chrono::nanoseconds time_per_message{2'000};
  constexpr std::chrono::nanoseconds time_per_byte{1};
  constexpr std::uint32_t messages_per_look = 16;
  constexpr std::size_t large_properties_bytes = 1'024;
  if (was_taken) end_ += time_per_message + (std::ssize(message.body) * time_per_byte);
  ++messages_;
  const bool may_be_costly = message.properties.size() > large_properties_bytes ||
                             (message.system_flags & system_flag::compressed) != 0;
  if (may_be_costly || std::has_single_bit(messages_) || messages_ % messages_per_look == 0) {
    has_run_out_ = Clock::now() > end_;
  }
  return !has_run_out_;
}

ReadEnd read_matching(const MessageReader& messages, const QueueRead& read,
                      CompiledFilter::Matcher* matcher, TimeSlice* slice, ReadBudget& budget,
                      MessageTaker take) {
  MessageJudge judge{matcher, slice, budget, take, {read.from}};
  const Result<QueueOffset> next = messages.read(read, [&](const Message& message) {
    return judge.judge(message) ? Visit::proceed : Visit::stop;
  });
  if (!next) return {judge.end.next, next.error()};
  return judge.has_stopped ? judge.end : ReadEnd{*next};
}

Selection select(const MessageReader& messages, QueueRead read, GroupId group,
                 CompiledFilter& filter, ReadBudget budget, TimeSlice::Clock::duration time) {
  Selection selection;
  const auto note = [&](const Message& message) {
    const bool fits = budget.take(message);
    if (fits) selection.matches.push_back(message.offset);
    return fits;
  };
  read.tag_hashes = filter.tag_hashes();
  CompiledFilter::Matcher matcher{filter, messages.group_name(group)};
  const auto start = TimeSlice::Clock::now();
  TimeSlice slice{time};
  selection.end = filter.has_bounded_cost()
                      ? read_matching(messages, read, &matcher, &slice, budget, note)
                      : judge_copies(messages, read, {&matcher, &slice, budget, note, {read.from}});
  filter.set_slow(TimeSlice::Clock::now() - start > inline_filter_time);
  return selection;
}

}  // namespace keel::broker
