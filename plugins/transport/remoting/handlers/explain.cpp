// Keel's own request for what has become of a message.

#include <keel/services/explaining.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

/// In the order of Fate.
constexpr std::array fate_names{"waiting",  "scheduled",     "filtered out", "in flight",
                                "consumed", "being retried", "dead"};

Result<std::vector<Whereabouts>> ask_about_message(Call& call) {
  Explaining& explaining = call.broker().explaining;
  if (const std::string_view id = call.read.text_or("id"); !id.empty()) {
    return explaining.by_id(call.read.text_or("topic"), id);
  }
  const std::string_view group = call.read.text("consumerGroup");
  const QueueName queue = read_queue(call.read);
  const auto offset = call.read.required<QueueOffset>("queueOffset");
  const auto one = call.read.ok() ? explaining.by_offset(group, queue, offset) : call.read.error();
  if (!one) return one.error();
  return std::vector{*one};
}

Status explain(Call& call) {
  const Result<std::vector<Whereabouts>> all = ask_about_message(call);
  if (!all) return all.error();
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("groups").begin_array();
    for (const Whereabouts& one : *all) {
      json.begin_object()
          .member("id", one.id)
          .member("topic", one.topic)
          .member("group", one.group);
      json.member("state", fate_names.at(static_cast<std::size_t>(one.fate)));
      json.member("detail", one.detail).member("until", one.until).end_object();
    }
    json.end_array();
  });
}

}  // namespace

void add_explain_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::keel_explain, explain);
}

}  // namespace keel::remoting
