// Keel's own request for what has become of a message.

#include <keel/services/explaining.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

/// In the order of Fate.
constexpr std::array fate_names{"waiting",      "scheduled",     "filtered out", "in flight",
                                "consumed",     "being retried", "dead",         "skipped",
                                "before start", "passed",        "withdrawn",    "discarded"};

Status answer_explanation(const Responder& to, const std::vector<Whereabouts>& all) {
  return reply_with_object(to, [&](JsonWriter& json) {
    json.key("groups").begin_array();
    for (const Whereabouts& one : all) {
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

Status explain(Call& call, const requests::ExplainById& request) {
  Explaining& explaining = call.broker().explaining;
  if (!request.id.empty()) {
    explaining.by_id(call.caller(), request.topic, request.id,
                     call.on_value(answer_explanation, Ordering::loose));
    return {};
  }
  requests::ExplainByOffset place;
  if (Status read = read_fields(call.request, place); !read) return read;
  explaining.by_offset(call.caller(), place.group, name_of(place.queue), place.offset,
                       call.on_value(answer_explanation, Ordering::loose));
  return {};
}

}  // namespace

void add_explain_handlers(Dispatcher& dispatcher) { dispatcher.on<explain>(); }

}  // namespace keel::remoting
