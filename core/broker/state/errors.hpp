#pragma once

#include <fmt/core.h>

#include <keel/result.hpp>
#include <string_view>
#include <utility>

namespace keel::broker {

template <typename... Args>
Error fail(Cause cause, fmt::format_string<Args...> format, Args&&... args) {
  return {cause, fmt::format(format, std::forward<Args>(args)...)};
}

inline Error no_such_topic(std::string_view topic) {
  return fail(Cause::no_such_topic, "topic \"{:.200}\" does not exist. Create it first.", topic);
}

inline Error no_such_group(std::string_view group) {
  return fail(Cause::no_such_group, "group \"{:.200}\" does not exist. Create it first.", group);
}

inline Error not_a_lite_group(std::string_view group) {
  return fail(Cause::not_a_lite_group,
              "group \"{0}\" is no lite group. Use another, or run `keel group set {0} "
              "--lite-parent TOPIC`.",
              group);
}

inline Error filter_on_lite_group(std::string_view group) {
  return fail(Cause::invalid_argument,
              "group \"{0:.200}\" cannot have both a filter and a lite parent. Remove the filter "
              "under [groups.{0:.200}], or use another group.",
              group);
}

inline Error not_a_lite_parent(std::string_view topic) {
  return fail(Cause::other_parent_topic,
              "topic \"{0}\" has no lite topics. Use another, or run `keel topic update {0} "
              "--message-type lite`.",
              topic);
}

inline Error over_lite_quota(std::string_view group, std::int32_t quota) {
  return fail(Cause::over_lite_quota,
              "a member of group \"{:.200}\" may subscribe to at most {} lite topics. Spread them "
              "over more members.",
              group, quota);
}

inline Error deleted_meanwhile() {
  return {Cause::no_such_topic,
          "the topic or the consumer group was deleted during this request. Create it again."};
}

inline Error unloaded_allocator(std::string_view group, std::string_view allocator) {
  return fail(Cause::invalid_argument,
              "group \"{0}\" is bound to allocator \"{1}\", which is not loaded. Add "
              "[allocator.{1}], or bind the group to another.",
              group, allocator);
}

inline Error no_such_queue(std::string_view topic, std::int32_t id, std::int32_t queues) {
  return fail(Cause::invalid_argument,
              "topic \"{}\" has no queue {}: it has {}, numbered from 0. Fetch its route again.",
              topic, id, queues);
}

}  // namespace keel::broker
