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
    keel::detail::UserDescription description;
    const keel_user user = description.table();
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
  AuthenticatorDriver(const keel_authenticator& table, void* instance)
      : table_(&table), instance_(instance, table.destroy) {}

  const keel_authenticator* table_;
  std::unique_ptr<void, void (*)(void*)> instance_;
};

}  // namespace keel::conformance
