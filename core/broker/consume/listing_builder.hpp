#pragma once

#include <keel/services/finding.hpp>

#include "broker/consume/read_budget.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/queue_keys.hpp"

namespace keel::broker {

inline Status check_step(const ListingStep& step) {
  if (step.count >= 1 && step.count <= ListingStep::max_count) return {};
  return fail(Cause::invalid_argument, "cannot list {} messages at once. Ask for 1 to {}.",
              step.count, ListingStep::max_count);
}

/// Collects the messages of one step of a list, and cuts their bodies as it copies them.
class ListingBuilder {
 public:
  explicit ListingBuilder(const ListingStep& step)
      : max_body_bytes_(step.max_body_bytes), budget_{.messages = step.count, .bytes = max_bytes} {}

  bool is_full() const { return budget_.is_spent(); }

  /// False if the message does not fit. The first always does.
  bool add(Message message, std::optional<PendingKind> pending = {}, TimeMs due_at = 0) {
    const std::size_t body_bytes = message.body.size();
    if (body_bytes > max_body_bytes_ && (message.system_flags & system_flag::compressed) == 0) {
      message.body = message.body.substr(0, max_body_bytes_);
      message.body_crc = crc32(message.body) & 0x7FFF'FFFF;
    }
    if (!budget_.take(message)) return false;
    messages_.push_back({OwnedMessage{message}, body_bytes, pending, due_at});
    return true;
  }

  std::vector<ListedMessage> take() { return std::move(messages_); }

 private:
  static constexpr std::size_t max_bytes = std::size_t{8} << 20;

  const std::size_t max_body_bytes_;
  ReadBudget budget_;
  std::vector<ListedMessage> messages_;
};

}  // namespace keel::broker
