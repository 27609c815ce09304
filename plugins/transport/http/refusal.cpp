#include "http/refusal.hpp"

#include "admin/force.hpp"
#include "admin/json.hpp"

namespace keel::http {
namespace {

unsigned status_for(const Error& error) {
  switch (error.cause) {
    case Cause::invalid_argument:
    case Cause::invalid_message:
    case Cause::invalid_filter:
    case Cause::not_a_lite_group:
    case Cause::other_parent_topic:
      return 400;
    case Cause::forbidden:
      return admin::is_overridden_by_force(error) ? 409 : 403;
    case Cause::not_found:
    case Cause::no_such_topic:
    case Cause::no_such_group:
      return 404;
    case Cause::too_late:
      return 410;
    case Cause::limit_reached:
    case Cause::over_lite_quota:
    case Cause::busy:
      return 429;
    case Cause::unsupported:
      return 501;
    case Cause::unavailable:
    case Cause::unconfirmed:
    case Cause::no_space:
    case Cause::io:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

Response refusal(const Error& error, unsigned status) {
  return {status != 0 ? status : status_for(error), json_type,
          admin::to_text({{"error", error.message}}) + "\n"};
}

}  // namespace keel::http
