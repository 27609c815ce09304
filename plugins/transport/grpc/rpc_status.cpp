#include "rpc_status.hpp"

#include <google/protobuf/stubs/common.h>

#include <keel/names.hpp>

#include "common/system_topics.hpp"

namespace keel::rpc {
namespace {

v2::Code code_for(Cause cause) {
  switch (cause) {
    case Cause::invalid_argument:
    case Cause::invalid_message:
      return v2::BAD_REQUEST;
    case Cause::invalid_filter:
      return v2::ILLEGAL_FILTER_EXPRESSION;
    case Cause::no_such_topic:
      return v2::TOPIC_NOT_FOUND;
    case Cause::no_such_group:
      return v2::CONSUMER_GROUP_NOT_FOUND;
    case Cause::not_a_lite_group:
      return v2::ILLEGAL_CONSUMER_GROUP;
    case Cause::other_parent_topic:
      return v2::ILLEGAL_TOPIC;
    case Cause::over_lite_quota:
      return v2::LITE_SUBSCRIPTION_QUOTA_EXCEEDED;
    case Cause::forbidden:
      return v2::FORBIDDEN;
    case Cause::unsupported:
      return v2::UNSUPPORTED;
    case Cause::limit_reached:
    case Cause::busy:
      return v2::TOO_MANY_REQUESTS;
    case Cause::unconfirmed:
      return v2::SLAVE_PERSISTENCE_TIMEOUT;
    default:
      return v2::INTERNAL_SERVER_ERROR;
  }
}

}  // namespace

RpcStatus::RpcStatus(const Error& error) : code(code_for(error.cause)), message(error.message) {}

void RpcStatus::write_to(v2::Status* status) const {
  status->set_code(code);
  status->set_message(code == v2::OK ? "OK" : to_utf8(message));
}

RpcStatus check_topic(const v2::Resource& topic) {
  // Replies repeat it for each queue or message.
  constexpr std::size_t max_resource_bytes = 1'024;
  if (topic.ByteSizeLong() > max_resource_bytes) {
    return {v2::ILLEGAL_TOPIC, "the topic's name and namespace take over {} bytes. Shorten them.",
            max_resource_bytes};
  }
  const std::string& name = topic.name();
  if (is_valid_name(name, max_topic_bytes) && !is_hidden_topic(name)) return {};
  return {v2::ILLEGAL_TOPIC,
          "topic name \"{:.200}\" is reserved or not valid. Use 1 to {} ASCII letters, digits and "
          "% _ - |",
          name, max_topic_bytes};
}

RpcStatus check_group(const v2::Resource& group) {
  const std::string& name = group.name();
  if (is_valid_name(name, max_group_bytes) && !name.starts_with(system_group_prefix)) return {};
  return {v2::ILLEGAL_CONSUMER_GROUP,
          "group name \"{:.200}\" is reserved or not valid. Use 1 to {} ASCII letters, digits and "
          "% _ - |",
          name, max_group_bytes};
}

std::string to_utf8(std::string_view text) {
  std::string valid{text};
  google::protobuf::internal::UTF8CoerceToStructurallyValid({text.data(), text.size()},
                                                            valid.data(), '?');
  return valid;
}

}  // namespace keel::rpc
