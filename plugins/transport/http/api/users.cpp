// The users that live in the log.

#include "admin/users.hpp"
#include "common/user_rules.hpp"
#include "http/api/operation.hpp"

namespace keel::http {
namespace {

const Shape user_shape{
    "User",
    {{"user", type::text},
     {"enabled", type::flag},
     {"admin", type::flag},
     {"observe", type::flag},
     {"publish", type::text.array()},
     {"subscribe", type::text.array()},
     {"groups", type::text.array()},
     {"manage_topics", type::text.array()},
     {"manage_groups", type::text.array()},
     {"addresses", type::text.array()},
     {"rules", type::integer, "The number of RocketMQ ACL rules that the user has."},
     {"secret_set", type::time.or_null()},
     {"second_secret_set", type::time.or_null()},
     {"brokers", type::broker_names, "The broker groups that have this version of the user."}}};

const Shape user_change_shape{"UserChange",
                              {{"user", type::text}, {"brokers", type::broker_names}}};

constexpr Parameter user_name = takes::text("user", "The user's name.").required();
constexpr Parameter user_secret =
    takes::text("secret", "The user's secret, which serves as both secret key and password.");

std::vector<Parameter> user_parameters(const Parameter& secret) {
  constexpr std::int64_t most_patterns = 1'024;
  return {user_name,
          secret,
          takes::text(
              "second_secret",
              "A second secret, which is accepted as well as the first. An empty text removes it.")
              .or_empty(),
          takes::flag("enabled", "Whether the user may log in."),
          takes::flag("admin", "Whether the user may do everything."),
          takes::flag("observe",
                      "Whether the user may see all metrics, settings, offsets and members."),
          takes::texts("publish", 0, most_patterns, "The topics that the user may send to."),
          takes::texts("subscribe", 0, most_patterns, "The topics that the user may read."),
          takes::texts("groups", 0, most_patterns, "The consumer groups that the user may use."),
          takes::texts("manage_topics", 0, most_patterns, "The topics that the user may change."),
          takes::texts("manage_groups", 0, most_patterns,
                       "The consumer groups that the user may change."),
          takes::texts("addresses", 0, 64,
                       "The addresses that the user may connect from, such as 10.0.0.0/8.")};
}

Result<Json> get_users(Call& call) {
  Result<admin::UserListing> listing = list_users(call.cluster());
  if (!listing) return listing.error();
  if (!listing->is_complete) call.set(header::incomplete, "true");
  return std::move(listing->rows);
}

Result<AccountChange> read_account_change(const Arguments& given) {
  if (!is_plain_user_name(given.text("user")))
    return Error{Cause::invalid_argument, std::string{user_name_rule} + " in it."};
  AccountChange change{.name = given.text("user"),
                       .secret = given.find<std::string>("secret"),
                       .is_super = given.find<bool>("admin"),
                       .is_enabled = given.find<bool>("enabled"),
                       .second_secret = given.find<std::string>("second_secret"),
                       .observe = given.find<bool>("observe")};
  for (const RightsList& list : rights_lists) {
    if (given.has(list.key)) change.lists[list.key] = given.texts(list.key);
  }
  return change;
}

template <Result<Json> (*put)(admin::Cluster&, const AccountChange&)>
Result<Json> post_user(Call& call) {
  const Result<AccountChange> change = read_account_change(call.given);
  return change ? put(call.cluster(), *change) : change.error();
}

}  // namespace

std::vector<Operation> user_operations() {
  return {
      {.method = "GET",
       .path = "/api/users",
       .summary = "Lists the users that are stored in the log. If broker groups have different "
                  "versions of a user, each version has a row.",
       .answer = type::rows(user_shape),
       .headers = {header::incomplete},
       .is_table = true,
       .is_about_users = true,
       .needs = needs::observe_all,
       .run = get_users},
      {.method = "POST",
       .path = "/api/users/add",
       .summary = "Creates a user on every broker group.",
       .parameters = user_parameters(user_secret.required()),
       .answer = type::object(user_change_shape),
       .is_about_users = true,
       .needs = needs::manage_all,
       .run = post_user<admin::add_user>},
      {.method = "POST",
       .path = "/api/users/set",
       .summary = "Changes a user. A setting that you leave out keeps its value.",
       .parameters = user_parameters(user_secret),
       .answer = type::object(user_change_shape),
       .is_about_users = true,
       .needs = needs::manage_all,
       .run = post_user<admin::set_user>},
      {.method = "POST",
       .path = "/api/users/delete",
       .summary = "Deletes a user on every broker group.",
       .parameters = {user_name},
       .answer = type::object(user_change_shape),
       .is_about_users = true,
       .needs = needs::manage_all,
       .run = [](Call& call) { return delete_user(call.cluster(), call.given.text("user")); }},
  };
}

}  // namespace keel::http
