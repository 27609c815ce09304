#include "peer.hpp"

namespace keel::remoting {
namespace {

ResponseCode code_for(Cause cause) {
  switch (cause) {
    case Cause::invalid_argument:
      return ResponseCode::invalid_parameter;
    case Cause::invalid_message:
      return ResponseCode::illegal_message;
    case Cause::invalid_filter:
      return ResponseCode::subscription_unparsable;
    case Cause::not_found:
      return ResponseCode::not_found;
    case Cause::no_such_topic:
      return ResponseCode::no_such_topic;
    case Cause::no_such_group:
      return ResponseCode::no_such_group;
    case Cause::no_subscription:
      return ResponseCode::no_subscription;
    case Cause::stale_subscription:
      return ResponseCode::stale_subscription;
    case Cause::too_late:
      return ResponseCode::illegal_operation;
    case Cause::unconfirmed:
      return ResponseCode::replica_timeout;
    case Cause::not_a_lite_group:
      return ResponseCode::keel_not_a_lite_group;
    case Cause::other_parent_topic:
      return ResponseCode::keel_other_parent_topic;
    case Cause::over_lite_quota:
      return ResponseCode::over_lite_quota;
    case Cause::busy:
      return ResponseCode::busy;
    case Cause::forbidden:
      return ResponseCode::no_permission;
    case Cause::unavailable:
    case Cause::no_space:
    case Cause::io:
      return ResponseCode::unavailable;  // Producers then try another broker.
    default:
      return ResponseCode::system_error;
  }
}

}  // namespace

void Peer::refuse(const Header& request, const Error& error) {
  refuse(request, code_for(error.cause), error.message);
}

void Peer::refuse(const Header& request, ResponseCode code, std::string_view reason) {
  meter_.add_error();

  // A message may quote the request, which can be as large as a whole header.
  constexpr std::size_t max_remark_bytes = 2'048;
  const std::string_view remark = reason.substr(0, max_remark_bytes);
  FrameWriter{output_for(request), answering(request, code), remark}.finish();
}

}  // namespace keel::remoting
