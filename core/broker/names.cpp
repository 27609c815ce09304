#include "broker/names.hpp"

#include <algorithm>
#include <array>
#include <keel/message.hpp>

#include "broker/errors.hpp"

namespace keel::broker {
namespace {

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '%' ||
         c == '_' || c == '-' || c == '|';
}

Status check_name(std::string_view what, std::string_view name, std::size_t max_size) {
  if (name.empty() || name.size() > max_size) {
    return fail(Cause::invalid_argument, "{} name \"{:.200}\" has {} bytes. Use a name of 1 to {}.",
                what, name, name.size(), max_size);
  }
  if (!std::ranges::all_of(name, is_name_character)) {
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
  // The group's retry topic must fit too.
  return check_name("group", name, max_topic_bytes - retry_prefix.size());
}

Status check_client_id(std::string_view id) {
  constexpr std::size_t max_bytes = 1'024;
  if (!id.empty() && id.size() <= max_bytes) return {};
  return fail(Cause::invalid_argument, "the client id has {} bytes. Use one of 1 to {}.", id.size(),
              max_bytes);
}

bool is_reserved_topic(std::string_view name) {
  constexpr std::array<std::string_view, 5> reserved{
      auto_create_model, "SCHEDULE_TOPIC_XXXX", "RMQ_SYS_TRANS_HALF_TOPIC",
      "RMQ_SYS_TRANS_OP_HALF_TOPIC", undecided_topic};
  return name.starts_with("rmq_sys_") || std::ranges::find(reserved, name) != reserved.end();
}

}  // namespace keel::broker
