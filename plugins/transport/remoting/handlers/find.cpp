// Looking messages up by key and by id.

#include <keel/services/finding.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status find_by_key(Call& call) {
  FieldReader& read = call.read;
  const KeyQuery query{.topic = read.text("topic"),
                       .key = read.text("key"),
                       .unique_key_only = read.optional<bool>("_UNIQUE_KEY_QUERY").value_or(false),
                       .earliest = read.required<TimeMs>("beginTimestamp"),
                       .latest = read.required<TimeMs>("endTimestamp"),
                       .max_messages = read.required<std::int32_t>("maxNum")};
  if (!read.ok()) return read.error();
  if (read.text_or("indexType") == "T" || !read.text_or("lastKey").empty()) {
    return Error{Cause::unsupported, "look-ups by tag and in pages are not supported. Use a key."};
  }

  std::string records;
  Status found = call.broker().finding.by_key(query, [&](const Message& message) {
    append_record(records, message, call.site.store_host);
  });
  if (!found) return found;
  // The index is written with each message, so it is never behind.
  call.reply()
      .field("indexLastUpdateTimestamp", call.site.host.now_ms())
      .field("indexLastUpdatePhyoffset", 0)
      .finish(records);
  return {};
}

Status find_by_id(Call& call) {
  const auto position = call.read.required<Position>("offset");
  if (!call.read.ok()) return call.read.error();
  std::string record;
  const Status found = call.broker().finding.by_position(position, [&](const Message& message) {
    append_record(record, message, call.site.store_host);
  });
  if (!found) return Error{Cause::internal, found.error().message};  // RocketMQ's code for it.
  call.reply().finish(record);
  return {};
}

}  // namespace

void add_find_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::find_by_key, find_by_key);
  dispatcher.on(RequestCode::find_by_id, find_by_id);
}

}  // namespace keel::remoting
