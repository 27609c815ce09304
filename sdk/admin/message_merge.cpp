#include "admin/message_merge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/records.hpp"
#include "common/java_crc.hpp"
#include "common/text.hpp"

namespace keel::admin {
namespace {

/// One broker group's part, and how much of it the page has taken.
struct PartReader {
  const Broker* broker;
  BrokerPart part;
  std::size_t taken = 0;

  bool has_message() const { return taken < part.messages.size(); }
  bool is_finished() const { return !has_message() && !part.has_more; }
  client::Time next_time() const {
    return has_message() ? part.messages[taken].stored_at : part.reached;
  }
  Position mark(bool newest_first) const {
    return has_message() ? part.messages[taken].position + (newest_first ? 1 : 0) : part.next;
  }
};

/// The reader whose next message comes first, or null if all are finished. That message may lie
/// beyond its part. Among equals, one that is at hand wins, so that a page always makes progress.
PartReader* first_reader(std::vector<PartReader>& readers, bool newest_first) {
  const auto rank = [&](const PartReader& reader) {
    const TimeMs time = reader.next_time().time_since_epoch().count();
    return std::tuple{reader.is_finished(), newest_first ? -time : time, !reader.has_message()};
  };
  const auto first = std::ranges::min_element(readers, {}, rank);
  return first == readers.end() || first->is_finished() ? nullptr : &*first;
}

}  // namespace

Result<ListMarks> ListMarks::parse(std::string_view text) {
  ListMarks parsed;
  for (std::string_view rest = text; !rest.empty();) {
    const auto name = parse_number<std::uint32_t>(take_until(rest, '-'));
    const auto mark = parse_number<std::int64_t>(take_until(rest, '.'));
    if (!name || !mark || *mark < 0) {
      return Error{
          Cause::invalid_argument,
          fmt::format(R"("{:.200}" does not mark a page. Give what the page before gave.)", text)};
    }
    parsed.marks_[*name] = static_cast<Position>(*mark);
  }
  return parsed;
}

std::optional<Position> ListMarks::of(const Broker& broker) const {
  const auto found = marks_.find(java_crc32(broker.name));
  return found == marks_.end() ? std::nullopt : std::optional{found->second};
}

void ListMarks::set(const Broker& broker, Position mark) { marks_[java_crc32(broker.name)] = mark; }

std::string ListMarks::text() const {
  std::string text;
  for (const auto& [name, mark] : marks_)
    text += fmt::format("{}{}-{}", text.empty() ? "" : ".", name, mark);
  return text;
}

requests::ListingStepFields step_for(const Paging& paging, std::optional<Position> mark) {
  // Preview must see past the cut, to tell whether that splits a character.
  const std::size_t body_bytes = std::min<std::size_t>(paging.max_body_bytes, INT32_MAX - 1) + 1;
  return {paging.newest_first, mark, std::min(paging.count, ListingStep::max_count), body_bytes};
}

Result<BrokerPart> read_part(const remoting::Command& reply, const Broker& broker,
                             std::size_t max_body_bytes) {
  const auto fields = remoting::read_reply<requests::ListingReply>(reply);
  if (!fields) return fields.error();
  BrokerPart part{.next = fields->next,
                  .has_more = fields->has_more,
                  .reached = client::Time{client::Duration{TimeMs{fields->reached}}},
                  .end = fields->end,
                  .unexamined = fields->unexamined,
                  .dead_letters = fields->dead_letters};
  for (std::string_view rest = fields->body; !rest.empty();) {
    const std::optional<ListedMessage> listed = requests::next_listed(rest);
    if (!listed) return remoting::unreadable_reply("it holds a malformed message");
    const Message record = listed->message.view();
    Result<client::Received> decoded = client::decode_record(record, broker.name);
    if (!decoded) return decoded.error();
    Preview& preview = part.messages.emplace_back(std::move(*decoded), max_body_bytes);
    if (record.body.size() < listed->body_bytes) preview.body_bytes = listed->body_bytes;
    preview.pending = listed->pending;
    preview.due_at = client::Time{client::Duration{listed->due_at}};
  }
  return part;
}

Result<MessagePage> merge_parts(const std::vector<Broker>& brokers, const Paging& paging,
                                PartSource source) {
  Result<ListMarks> marks = ListMarks::parse(paging.after);
  if (!marks) return marks.error();
  MessagePage page;
  std::vector<PartReader> readers;
  for (const Broker& broker : brokers) {
    Result<BrokerPart> part = source(broker, marks->of(broker));
    if (!part) return part.error();
    page.total += part->dead_letters;
    readers.push_back({&broker, std::move(*part)});
  }

  PartReader* first = first_reader(readers, paging.newest_first);
  while (first != nullptr && first->has_message() && std::ssize(page.messages) < paging.count) {
    page.messages.push_back(std::move(first->part.messages[first->taken++]));
    first = first_reader(readers, paging.newest_first);
  }
  if (first == nullptr) return page;
  for (const PartReader& reader : readers)
    marks->set(*reader.broker, reader.mark(paging.newest_first));
  page.next = marks->text();
  return page;
}

Status keep_named_broker(std::vector<Broker>& brokers, std::string_view name) {
  if (name.empty()) return {};
  std::erase_if(brokers, [&](const Broker& broker) { return broker.name != name; });
  if (!brokers.empty()) return {};
  return Error{Cause::not_found,
               fmt::format("no running broker group with this topic is named \"{:.200}\". See "
                           "`keel topic describe`.",
                           name)};
}

}  // namespace keel::admin
