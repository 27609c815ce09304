#include "node/authenticator.hpp"

#include <fmt/core.h>

#include <keel/authenticator.hpp>

#include "broker/hosting/plugin_workers.hpp"
#include "common/networks.hpp"

namespace keel::node {
namespace {

Result<std::shared_ptr<const User>> to_user(const std::string& name,
                                            detail::UserDescription description) {
  UserRecord& record = description.user;
  if (description.unknown_key)
    return Error{Cause::internal, fmt::format("{} is no keel_user_key", *description.unknown_key)};
  if (record.secret.empty()) return Error{Cause::internal, "the user has no secret"};
  for (const std::string& address : record.addresses) {
    if (Network::parse(address)) continue;
    return Error{Cause::internal,
                 fmt::format("\"{:.200}\" is no address. Write it as in 10.0.0.0/8", address)};
  }
  return std::make_shared<const User>(User{
      .name = name,
      .secret = std::move(record.secret),
      .second_secret = std::move(record.second_secret),
      .source = access::UserSource::plugin,
      .is_admin = record.admin,
      .rights = {std::move(record.publish), std::move(record.subscribe), std::move(record.groups),
                 std::move(record.manage_topics), std::move(record.manage_groups),
                 std::move(record.addresses), record.observe}});
}

}  // namespace

Result<std::shared_ptr<const User>> ask_authenticator(const broker::HostedPlugin& plugin,
                                                      void* instance, const std::string& name) {
  detail::UserDescription description;
  const keel_user table = description.table();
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
  return to_user(name, std::move(description));
}

}  // namespace keel::node
