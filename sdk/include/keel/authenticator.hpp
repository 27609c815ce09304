// Writes an authenticator as a C++ class. authenticator.h has the rules.
//
//   struct Directory {
//     static keel::Result<Directory> create(keel::Host);
//     keel::Result<std::optional<keel::UserRecord>> find(std::string_view name);
//   };
//   const keel_plugin* keel_plugin_entry() {
//     return keel::authenticator_plugin<Directory>({.name = "ldap", .version = "1.0", .summary =
//     "."});
//   }
#pragma once

#include <keel/authenticator.h>

#include <keel/plugin.hpp>
#include <optional>
#include <string>
#include <vector>

namespace keel {

/// Each member is the key of the same name in a [users.NAME] table.
struct UserRecord {
  std::string secret;
  std::vector<std::string> publish = {};
  std::vector<std::string> subscribe = {};
  std::vector<std::string> groups = {};
  std::vector<std::string> manage_topics = {};
  std::vector<std::string> manage_groups = {};
  std::vector<std::string> addresses = {};
  bool observe = false;
  bool admin = false;
};

namespace detail {

inline void describe_user(const UserRecord& record, const keel_user& user) {
  const auto add_all = [&](keel_user_key key, const std::vector<std::string>& values) {
    for (const std::string& value : values) user.add(user.self, key, to_bytes(value));
  };
  user.add(user.self, KEEL_USER_SECRET, to_bytes(record.secret));
  add_all(KEEL_USER_PUBLISH, record.publish);
  add_all(KEEL_USER_SUBSCRIBE, record.subscribe);
  add_all(KEEL_USER_GROUPS, record.groups);
  add_all(KEEL_USER_MANAGE_TOPICS, record.manage_topics);
  add_all(KEEL_USER_MANAGE_GROUPS, record.manage_groups);
  add_all(KEEL_USER_ADDRESSES, record.addresses);
  if (record.observe) user.add(user.self, KEEL_USER_OBSERVE, {});
  if (record.admin) user.add(user.self, KEEL_USER_ADMIN, {});
}

}  // namespace detail

template <typename A>
KEEL_HIDDEN const keel_plugin* authenticator_plugin(const About& about) {
  static const keel_authenticator table{
      .struct_size = sizeof(keel_authenticator),
      .create =
          [](const keel_host* host, keel_error* error) {
            return detail::at_the_edge<void*>(
                error, [&] { return detail::to_heap<A>(A::create(Host{*host})); });
          },
      .find =
          [](void* self, keel_bytes name, const keel_user* user, keel_error* error) {
            return detail::at_the_edge<keel_lookup>(error, [&]() -> Result<keel_lookup> {
              const Result<std::optional<UserRecord>> found =
                  static_cast<A*>(self)->find(to_view(name));
              if (!found) return found.error();
              if (!*found) return KEEL_LOOKUP_UNKNOWN;
              detail::describe_user(**found, *user);
              return KEEL_LOOKUP_FOUND;
            });
          },
      .destroy = [](void* self) { delete static_cast<A*>(self); }};
  static const keel_plugin plugin =
      detail::describe(KEEL_PLUGIN_AUTHENTICATOR, about, &table, nullptr);
  return &plugin;
}

}  // namespace keel
