// The messages whose retries were used up.

#include <keel/names.hpp>

#include "admin/dead_letters.hpp"
#include "common/services/accounts.hpp"
#include "http/api/message_lists.hpp"

namespace keel::http {
namespace {

const Shape dead_letter_count_shape{"DeadLetterCount",
                                    {{"group", type::text}, {"dead_letters", type::integer}}};
const Shape redrive_shape{"Redrive", {{"group", type::text}, {"redriven", type::integer}}};
const Shape discard_shape{"Discard", {{"group", type::text}, {"discarded", type::integer}}};

constexpr Parameter dead_letter_id = takes::text("id", "Select only the dead letter with this id.");
constexpr Parameter dead_letter_refs = takes::texts(
    "refs", 1, 1'000,
    "Select only the dead letters with these `ref` values, from the list of dead letters.");

Needs reading_dead_letters(const Arguments& given) {
  const std::string& group = given.text("group");
  // Every user may use the tools' consumer group, but not every user may read its dead letters.
  return {{group == tools_group ? Action::manage : Action::consume, {}, group}};
}

Result<Json> get_dead_letters(Call& call) {
  const Arguments& given = call.given;
  const Result<admin::MessagePage> page = list_dead_letters(
      call.cluster(),
      {given.text("group"), given.start("from"), filter_of(given), paging_of(given)});
  if (page) call.set(header::total, std::to_string(page->total));
  return answer_with_page(call, page);
}

/// Dead letters may go back to any topic, so sending them there takes an administrator.
Needs redriving(const Arguments& given) {
  return given.flag("to_topic") ? needs::manage_all(given)
                                : needs::manage_group<verb::update>(given);
}

Result<Json> post_redrive(Call& call) {
  const Arguments& given = call.given;
  if (given.name("id") && given.has("refs"))
    return Error{Cause::invalid_argument, "give only one of id and refs."};
  return admin::redrive(
      call.cluster(),
      {given.text("group"), given.text("id"), given.flag("to_topic"), given.texts("refs")}, {});
}

Result<Json> post_discard(Call& call) {
  const Arguments& given = call.given;
  return discard_dead_letters(
      call.cluster(),
      {given.text("group"), given.text("id"), given.texts("refs"), given.flag("all")}, {});
}

}  // namespace

std::vector<Operation> dead_letter_operations() {
  return {
      {.method = "GET",
       .path = "/api/dead-letters",
       .summary =
           "Lists the consumer groups that have dead letters and that the caller may observe.",
       .answer = type::rows(dead_letter_count_shape),
       .is_table = true,
       .rows_name = "group",
       .needs = needs::nothing,
       .run = [](Call& call) { return list_groups_with_dead_letters(call.cluster()); }},
      {.method = "GET",
       .path = "/api/dead-letters",
       .when_given = "group",
       .summary =
           "Gives one page of that consumer group's dead letters. Total-Count ignores the filter.",
       .parameters = with_message_list_parameters(
           {takes::group, takes::start("from",
                                       "Where the list starts: `first`, `last`, or a time in "
                                       "milliseconds since 1970. Default: `first`.")}),
       .answer = type::rows(message_shape),
       .headers = {header::total, header::next},
       .is_large = has_large_previews,
       .needs = reading_dead_letters,
       .run = get_dead_letters},
      {.method = "POST",
       .path = "/api/redrive",
       .summary = "Delivers a consumer group's dead letters to it again. Without `id` or `refs`, "
                  "the request redrives all of them.",
       .parameters =
           {takes::group, dead_letter_id,
            takes::flag(
                "to_topic",
                "Send each dead letter to its original topic, where all consumer groups get it."),
            dead_letter_refs},
       .answer = type::object(redrive_shape),
       .privileged_flag = "to_topic",
       .needs = redriving,
       .run = post_redrive},
      {.method = "POST",
       .path = "/api/dead-letters/discard",
       .summary = "Discards dead letters permanently. Give one of `id`, `refs` and `all`.",
       .parameters = {takes::group, dead_letter_id, dead_letter_refs,
                      takes::flag("all", "Select all of the consumer group's dead letters.")},
       .answer = type::object(discard_shape),
       .needs = needs::manage_group<verb::update>,
       .run = post_discard},
  };
}

}  // namespace keel::http
