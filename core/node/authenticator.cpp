#include "node/authenticator.hpp"

#include <fmt/core.h>
#include <keel/authenticator.h>

#include "broker/hosting/plugin_workers.hpp"

namespace keel::node {
namespace {

/// What stands behind a keel_user.
struct UserDraft {
  static void add(void* self, keel_user_key key, keel_bytes value) noexcept {
    static_cast<UserDraft*>(self)->take(key, to_view(value));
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
        return void(user.managed_topics.emplace_back(value));
      case KEEL_USER_MANAGE_GROUPS:
        return void(user.managed_groups.emplace_back(value));
      case KEEL_USER_OBSERVE:
        return void(user.is_observer = true);
      case KEEL_USER_ADMIN:
        return void(user.is_admin = true);
      case KEEL_USER_ADDRESSES:
        if (const auto network = access::Network::parse(value))
          return user.networks.push_back(*network);
        return void(flaw =
                        fmt::format("\"{:.200}\" is no address. Write it as in 10.0.0.0/8", value));
      default:
        flaw = fmt::format("{} is no keel_user_key", key);
    }
  }

  User user;
  std::string flaw = {};
};

}  // namespace

Result<std::shared_ptr<const User>> ask_authenticator(const broker::HostedPlugin& plugin,
                                                      void* instance, const std::string& name) {
  UserDraft draft{{.name = name, .is_from_plugin = true}};
  const keel_user table{sizeof(keel_user), &draft, UserDraft::add};
  keel_error error{};
  keel_lookup lookup = KEEL_LOOKUP_FAILED;
  {
    const broker::WatchedCall call{{plugin.descriptor, "find"}};
    lookup =
        broker::table_of<keel_authenticator>(plugin).find(instance, to_bytes(name), &table, &error);
  }
  if (lookup == KEEL_LOOKUP_UNKNOWN) return std::shared_ptr<const User>{};
  if (lookup != KEEL_LOOKUP_FOUND)
    return Error{Cause::internal, std::string{broker::reason_in(error)}};
  if (draft.user.secret.empty()) draft.flaw = "the user has no secret";
  if (!draft.flaw.empty()) return Error{Cause::internal, draft.flaw};
  User& user = draft.user;
  user.is_observer |= !user.managed_topics.empty() || !user.managed_groups.empty();
  return std::make_shared<const User>(std::move(user));
}

}  // namespace keel::node
