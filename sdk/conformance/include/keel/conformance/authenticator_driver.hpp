// Calls an authenticator through its C table, as a broker does.
#pragma once

#include <keel/authenticator.hpp>
#include <keel/conformance/calls.hpp>
#include <memory>
#include <optional>
#include <string>

namespace keel::conformance {

/// Ownership: it owns one instance of the authenticator. The host must outlive it.
class AuthenticatorDriver {
 public:
  static Result<AuthenticatorDriver> create(const keel_plugin& plugin, Host host) {
    const auto& table = *static_cast<const keel_authenticator*>(plugin.table);
    keel_error error{};
    void* const instance = call_entry("create", table.create, &host.table(), &error);
    if (instance == nullptr) return Error{Cause::invalid_argument, reason_of("create", error)};
    return AuthenticatorDriver{table, instance};
  }

  /// Nothing if it does not know the name. An error means that the authenticator has failed.
  Result<std::optional<UserRecord>> find(std::string_view name) const {
    Description description;
    const keel_user user{sizeof(keel_user), &description, Description::add};
    keel_error error{};
    const keel_lookup lookup =
        call_entry("find", table_->find, instance_.get(), to_bytes(name), &user, &error);
    if (lookup == KEEL_LOOKUP_UNKNOWN) return std::optional<UserRecord>{};
    if (lookup == KEEL_LOOKUP_FAILED) return Error{Cause::internal, reason_of("find", error)};
    if (lookup != KEEL_LOOKUP_FOUND)
      throw std::runtime_error("find returned " + std::to_string(lookup) +
                               ", which is no keel_lookup");
    if (description.unknown_key) {
      throw std::runtime_error("find added the key " + std::to_string(*description.unknown_key) +
                               ", which is no keel_user_key");
    }
    if (description.user.secret.empty())
      throw std::runtime_error("find returned FOUND, but gave the user no secret");
    return std::optional{std::move(description.user)};
  }

 private:
  /// What stands behind a keel_user.
  struct Description {
    static void add(void* self, keel_user_key key, keel_bytes value) {
      static_cast<Description*>(self)->take(key, to_view(value));
    }

    void take(keel_user_key key, std::string_view value) {
      switch (key) {
        case KEEL_USER_SECRET:
          return void(user.secret = value);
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

  AuthenticatorDriver(const keel_authenticator& table, void* instance)
      : table_(&table), instance_(instance, table.destroy) {}

  const keel_authenticator* table_;
  std::unique_ptr<void, void (*)(void*)> instance_;
};

}  // namespace keel::conformance
