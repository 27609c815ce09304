// The users that live in the log.

#include "admin/users.hpp"
#include "common/user_rules.hpp"
#include "http/api/operation.hpp"

namespace keel::http {
namespace {

const Shape user_shape{"User",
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
                        {"rules", type::integer, "How many of RocketMQ's rules it has."},
                        {"secret_set", type::time.or_null()},
                        {"second_secret_set", type::time.or_null()},
                        {"brokers", type::broker_names, "Those that have it in this form."}}};

const Shape user_change_shape{"UserChange",
                              {{"user", type::text}, {"brokers", type::broker_names}}};

constexpr Parameter user_name = takes::text("user", "The user's name.").required();
constexpr Parameter user_secret = takes::text("secret", "Its secret key and password.");

std::vector<Parameter> user_parameters(const Parameter& secret) {
  constexpr std::int64_t most_patterns = 1'024;
  return {
      user_name,
      secret,
      takes::text("second_secret", "It is accepted as well. An empty text removes it.").or_empty(),
      takes::flag("enabled", "Whether it may log in."),
      takes::flag("admin", "Whether it may do everything."),
      takes::flag("observe", "Whether it sees all metrics, settings, offsets and members."),
      takes::texts("publish", 0, most_patterns, "The topics that it may send to."),
      takes::texts("subscribe", 0, most_patterns, "The topics that it may read."),
      takes::texts("groups", 0, most_patterns, "The consumer groups that it may use."),
      takes::texts("manage_topics", 0, most_patterns, "The topics that it may change."),
      takes::texts("manage_groups", 0, most_patterns, "The groups that it may change."),
      takes::texts("addresses", 0, 64, "Where it may connect from, as in 10.0.0.0/8.")};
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
       .summary = "The users in the log. Where broker groups disagree, each form has a row.",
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
       .summary = "Changes a user. What is not given stays as it is.",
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
