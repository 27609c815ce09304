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
  std::string second_secret = {};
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
  if (!record.second_secret.empty())
    user.add(user.self, KEEL_USER_SECOND_SECRET, to_bytes(record.second_secret));
}

/// What stands behind a keel_user, for whoever calls an authenticator.
struct UserDescription {
  keel_user table() {
    return {sizeof(keel_user), this, [](void* self, keel_user_key key, keel_bytes value) noexcept {
              static_cast<UserDescription*>(self)->add(key, to_view(value));
            }};
  }

  void add(keel_user_key key, std::string_view value) {
    switch (key) {
      case KEEL_USER_SECRET:
        return void(user.secret = value);
      case KEEL_USER_SECOND_SECRET:
        return void(user.second_secret = value);
      case KEEL_USER_PUBLISH:
        return void(user.publish.emplace_back(value));
      case KEEL_USER_SUBSCRIBE:
        return void(user.subscribe.emplace_back(value));
      case KEEL_USER_GROUPS:
        return void(user.groups.emplace_back(value));
      case KEEL_USER_MANAGE_TOPICS:
        return void(user.manage_topics.emplace_back(value));
      case KEEL_USER_MANAGE_GROUPS:
        return void(user.manage_groups.emplace_back(value));
      case KEEL_USER_ADDRESSES:
        return void(user.addresses.emplace_back(value));
      case KEEL_USER_OBSERVE:
        return void(user.observe = true);
      case KEEL_USER_ADMIN:
        return void(user.admin = true);
      default:
        unknown_key = key;
    }
  }

  UserRecord user;
  std::optional<keel_user_key> unknown_key;
};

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
