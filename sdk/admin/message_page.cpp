#include "admin/message_page.hpp"

#include <keel/names.hpp>

#include "common/broker_properties.hpp"

namespace keel::admin {

Preview::Preview(client::Received message, std::size_t max_body_bytes)
    : Received(std::move(message)), body_bytes(body.size()) {
  if (body_bytes <= max_body_bytes) return;
  std::size_t cut = max_body_bytes;
  while (cut > 0 && cut + 3 > max_body_bytes && (body[cut] & 0xC0) == 0x80) --cut;
  body.resize(cut);
  body.shrink_to_fit();
}

bool take_previews(std::vector<client::Received>& messages, const Paging& paging,
                   MessagePage& page) {
  for (client::Received& message : messages) {
    if (std::ssize(page.messages) == paging.count) {
      page.warning = "there are more, but a broker cannot give them in pages. Raise the count.";
      return false;
    }
    page.messages.emplace_back(std::move(message), paging.max_body_bytes);
  }
  return true;
}

void restore_topic(client::Received& message) {
  const auto original = message.system_properties.find(property::retry_topic);
  if (message.topic.starts_with(dead_letter_prefix) && original != message.system_properties.end())
    message.topic = original->second;
}

Json found_json(const Preview& message) {
  Json row = message_json(message);
  if (!message.pending) return row;
  row["offset"] = nullptr;
  row["pending"] = message.pending == PendingKind::timer ? "timer" : "transaction";
  row["due_at"] = time_json(message.due_at);
  return row;
}

Json page_json(const MessagePage& page) {
  Json rows = Json::array();
  for (Preview message : page.messages) {
    restore_topic(message);
    Json& row = rows.emplace_back(found_json(message));
    row["body_bytes"] = message.body_bytes;
    row["stored_topic"] = message.queue.topic;
    row.emplace("pending", nullptr);
    row.emplace("due_at", nullptr);
    if (!message.ref.empty()) row["ref"] = message.ref;
  }
  return rows;
}

}  // namespace keel::admin
