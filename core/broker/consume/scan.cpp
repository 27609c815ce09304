#include "broker/consume/scan.hpp"

#include <algorithm>
#include <optional>

namespace keel::broker {
namespace {

constexpr std::int32_t max_reply_messages = 1'024;
constexpr std::size_t max_reply_bytes = std::size_t{256} << 10;

std::size_t size_of(const Message& message) {
  constexpr std::size_t fixed_fields = 91;
  return fixed_fields + message.body.size() + message.topic.size() + message.properties.size();
}

}  // namespace

ReadBudget ReadBudget::for_reply(std::int32_t max_messages, std::size_t max_bytes) {
  return {.messages = std::clamp(max_messages, 1, max_reply_messages),
          .bytes = std::min(max_bytes, max_reply_bytes)};
}

bool ReadBudget::take(const Message& message) {
  const std::size_t size = size_of(message);
  if (size > bytes && !reply_is_empty) {
    messages = 0;
    return false;
  }
  reply_is_empty = false;
  bytes -= std::min(size, bytes);
  messages = bytes == 0 ? 0 : messages - 1;
  return true;
}

void ReadBudget::examine(const Message& message) {
  examined_bytes -= std::min(size_of(message), examined_bytes);
}

Result<QueueOffset> scan(const MessageReader& messages, QueueKey queue, QueueOffset from,
                         CompiledFilter* selector, ReadBudget& budget,
                         FunctionRef<bool(const Message&)> take) {
  QueueRead read{.queue = queue,
                 .from = from,
                 .max_scanned = max_scanned_entries,
                 .only_from_memory = budget.only_from_memory};
  if (selector != nullptr) read.tag_hashes = selector->tag_hashes();

  QueueOffset settled = from;
  std::optional<QueueOffset> stopped_at;
  Status judged;
  Result<QueueOffset> next = messages.read(read, [&](const Message& message) {
    const Result<bool> wanted = selector == nullptr ? true : selector->matches(message);
    if (!wanted) judged = wanted.error();
    if (!wanted || (*wanted && !take(message))) {
      stopped_at = message.offset;
      return Visit::stop;
    }
    settled = message.offset + 1;
    budget.examine(message);
    return budget.is_spent() ? Visit::stop : Visit::proceed;
  });

  budget.needs_disk = budget.only_from_memory && next && *next == from;
  if (!next) return settled > from ? settled : next;
  if (!judged && stopped_at == from) return judged.error();
  return stopped_at.value_or(*next);
}

}  // namespace keel::broker
