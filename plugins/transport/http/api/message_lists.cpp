#include "http/api/message_lists.hpp"

namespace keel::http {
namespace {

constexpr std::int32_t most_listed_messages = 100;
constexpr std::size_t most_preview_bytes = 64 << 10;

}  // namespace

const Shape message_shape{
    "Message",
    {{"id", type::text},
     {"topic", type::text, "The topic that the message was sent to."},
     {"stored_topic", type::text, "The topic that holds this copy."},
     {"broker", type::text},
     {"queue", type::integer},
     {"offset", type::integer.or_null(), "Null while the message is pending."},
     {"stored_at", type::time.or_null()},
     {"retries", type::integer, "How many earlier deliveries have failed."},
     {"tag", type::text},
     {"keys", type::text.array()},
     {"message_group", type::text},
     {"properties", type::any_object},
     {"body", type::text.or_absent(),
      "The start of the body. Present only if those bytes are valid UTF-8."},
     {"body_base64", type::text.or_absent(),
      "The start of the body, in Base64. Present only if those bytes are not valid UTF-8."},
     {"body_bytes", type::integer, "The size of the whole body."},
     {"pending", type::text.or_null(),
      "What a pending message waits for: `timer` or `transaction`."},
     {"due_at", type::time.or_null()},
     {"ref", type::text.or_absent(),
      "A value that identifies exactly this dead letter. Present only in a list of dead "
      "letters."}}};

std::vector<Parameter> with_message_list_parameters(std::vector<Parameter> own) {
  own.insert(
      own.end(),
      {takes::text("filter", "Give only the messages that this expression selects."),
       takes::choice("filter_type", "tag|sql92", "The filter's language. Default: `tag`."),
       takes::choice("order", "oldest|newest", "Which messages come first. Default: `oldest`."),
       takes::integer("count", 1, most_listed_messages,
                      "The maximum number of messages to give, up to 100."),
       takes::integer("body_bytes", 0, most_preview_bytes,
                      "The maximum number of bytes to give of each body. Default: 65536."),
       takes::after});
  return own;
}

admin::Paging paging_of(const Arguments& given) {
  return {.count = given.find<std::int32_t>("count").value_or(most_listed_messages),
          .after = given.text("after"),
          .newest_first = given.text("order") == "newest",
          .max_body_bytes = given.find<std::size_t>("body_bytes").value_or(most_preview_bytes)};
}

client::Filter filter_of(const Arguments& given) {
  if (!given.has("filter")) return {};
  return given.text("filter_type") == "sql92" ? client::Filter::sql(given.text("filter"))
                                              : client::Filter::tags(given.text("filter"));
}

bool has_large_previews(const Arguments& given) {
  const admin::Paging paging = paging_of(given);
  return !given.has("id") && paging.count * paging.max_body_bytes > (std::size_t{1} << 20);
}

Result<Json> answer_with_page(Call& call, const Result<admin::MessagePage>& page) {
  if (!page) return page.error();
  call.set(header::next, page->next);
  if (!page->warning.empty()) call.set(header::incomplete, "true");
  return page_json(*page);
}

}  // namespace keel::http
