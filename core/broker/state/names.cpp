#include "broker/state/names.hpp"

#include <keel/services/lite_topics.hpp>
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

Status check_name(std::string_view what, std::string_view name, std::size_t max_size) {
  if (name.empty() || name.size() > max_size) {
    return fail(Cause::invalid_argument, "{} name \"{:.200}\" has {} bytes. Use a name of 1 to {}.",
                what, name, name.size(), max_size);
  }
  if (!is_valid_name(name, max_size)) {
    return fail(Cause::invalid_argument,
                "{} name \"{}\" is not valid. Use only ASCII letters, digits and % _ - |", what,
                name);
  }
  return {};
}

}  // namespace

Status check_topic_name(std::string_view name) {
  return check_name("topic", name, max_topic_bytes);
}

Status check_group_name(std::string_view name) {
  return check_name("group", name, max_group_bytes);
}

Status check_lite_topic_name(std::string_view name) {
  if (is_lite_topic_name(name)) return {};
  return fail(Cause::invalid_argument,
              "lite topic \"{:.200}\" is not valid. Use 1 to {} ASCII letters, digits, _ and -.",
              name, max_lite_topic_bytes);
}

Status check_client_id(std::string_view id) {
  constexpr std::size_t max_bytes = 1'024;
  if (!id.empty() && id.size() <= max_bytes) return {};
  return fail(Cause::invalid_argument, "the client id has {} bytes. Use one of 1 to {}.", id.size(),
              max_bytes);
}

bool is_reserved_topic(std::string_view name) {
  return is_hidden_topic(name) || name == undecided_topic;
}

}  // namespace keel::broker
