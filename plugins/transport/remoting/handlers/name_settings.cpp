// The name server's key-value settings.

#include <keel/services/routing.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status change(Call& call, std::string_view value) {
  const std::string_view section = call.read.text("namespace");
  const std::string_view key = call.read.text("key");
  if (!call.read.ok()) return call.read.error();
  call.context.registering.put_setting(call.caller(), section, key, value,
                                       call.acknowledge_later());
  return {};
}

Status put_setting(Call& call) { return change(call, call.read.text("value")); }
Status delete_setting(Call& call) { return change(call, {}); }

Status get_setting(Call& call) {
  const std::string_view section = call.read.text("namespace");
  const std::string_view key = call.read.text("key");
  if (!call.read.ok()) return call.read.error();
  const std::optional<std::string> value = call.context.routing.settings().find(section, key);
  if (!value) {
    return Error{Cause::not_found, fmt::format("namespace \"{}\" has no key \"{}\"", section, key)};
  }
  call.reply().field("value", *value).finish();
  return {};
}

Status list_settings(Call& call) {
  const std::string_view section = call.read.text("namespace");
  if (!call.read.ok()) return call.read.error();
  const auto entries = call.context.routing.settings().list(section);
  if (entries.empty()) {
    return Error{Cause::not_found, fmt::format("namespace \"{}\" has no keys", section)};
  }
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("table").begin_object();
    for (const auto& [key, value] : entries) json.member(key, value);
    json.end_object();
  });
}

}  // namespace

void add_name_setting_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::put_kv, put_setting);
  dispatcher.on(RequestCode::delete_kv, delete_setting);
  dispatcher.on(RequestCode::get_kv, get_setting);
  dispatcher.on(RequestCode::list_kv, list_settings);
}

}  // namespace keel::remoting
