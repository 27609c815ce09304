// Keel's own requests for the figures of many topics or groups at once, and for the last hour's.

#include "remoting/requests/summaries.hpp"

#include <algorithm>
#include <keel/services/metering.hpp>

#include "handlers/group_json.hpp"

namespace keel::remoting {
namespace {

/// A page may be long, so the worker that makes it also writes it, with `write(json, entry)`.
template <typename Entry>
Done<Result<SummaryPage<Entry>>> answer_with_summaries(const Call& call, const auto& write) {
  return [answer = call.on_value(reply_with_body), write](const Result<SummaryPage<Entry>>& page) {
    if (!page) return answer(Result<std::string>{page.error()});
    std::string body;
    JsonWriter json{body};
    json.begin_object().member("next", page->next).key("entries").begin_array();
    for (const Entry& entry : page->entries) write(json, entry);
    json.end_array().end_object();
    answer(Result<std::string>{std::move(body)});
  };
}

std::vector<std::string_view> views_of_names(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

Status group_summaries(Call& call, const requests::GroupSummaries& request) {
  const auto write = [](JsonWriter& json, const GroupSummary& one) {
    to_json(json,
            requests::GroupSummaries::Entry{one.group, one.is_hidden, views_of_names(one.members),
                                            one.lag, one.lag_age_ms, one.dead_letters});
  };
  call.broker().inspecting.group_summaries(call.caller(), request.topic, request.after,
                                           answer_with_summaries<GroupSummary>(call, write));
  return {};
}

Status topic_summaries(Call& call, const requests::TopicSummaries& request) {
  const auto write = [](JsonWriter& json, const TopicSummary& one) {
    to_json(json, requests::TopicSummaries::Entry{one.topic, one.messages, one.timers,
                                                  one.open_transactions, one.dead_letters,
                                                  views_of_names(one.groups)});
  };
  call.broker().inspecting.topic_summaries(call.caller(), request.topic, request.after,
                                           answer_with_summaries<TopicSummary>(call, write));
  return {};
}

Status survey_groups(Call& call, const requests::SurveyGroups& request) {
  const auto write = [broker = call.broker().catalog.identity().name](JsonWriter& json,
                                                                      const GroupSurvey& one) {
    json.begin_object().member("group", one.progress.group);
    if (!one.members.empty()) {
      write_members(json, one.members, [&](const std::string& topic) {
        return std::ranges::binary_search(one.popped_topics, topic);
      });
    }
    json.key("offsetTable").begin_object();
    for (const TopicProgress& topic : one.progress.topics) write_progress(json, broker, topic);
    json.end_object().end_object();
  };
  call.broker().inspecting.survey_groups(call.caller(), request.after, request.only_faults,
                                         answer_with_summaries<GroupSurvey>(call, write));
  return {};
}

Status last_hour(Call& call, const requests::LastHour& request) {
  const auto answer = [](const Responder& to, const std::vector<Minute>& minutes) {
    requests::LastHour::Reply reply;
    reply.minutes.reserve(minutes.size());
    for (const Minute& one : minutes)
      reply.minutes.push_back({one.at, one.recorded_ms, one.sent, one.delivered, one.lag});
    return reply_with_json(to, reply);
  };
  call.broker().metering.last_hour(call.caller(), request.topic, request.group,
                                   call.on_value(answer));
  return {};
}

}  // namespace

void add_summary_handlers(Dispatcher& dispatcher) {
  dispatcher.on<group_summaries>();
  dispatcher.on<topic_summaries>();
  dispatcher.on<survey_groups>();
  dispatcher.on<last_hour>();
}

}  // namespace keel::remoting
