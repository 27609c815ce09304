// What the node says about itself.

#include <keel/services/inspecting.hpp>
#include <keel/services/inventory.hpp>
#include <string>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status runtime_info(Call& call) {
  const LogExtent log = call.broker().inspecting.log_extent();
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("table")
        .begin_object()
        .member("brokerVersion", std::to_string(protocol_version))
        .member("brokerVersionDesc", protocol_version_name)
        .member("keelVersion", KEEL_VERSION)
        .member("bootTimestamp", std::to_string(call.site.started))
        .member("commitLogMinOffset", std::to_string(log.start))
        .member("commitLogMaxOffset", std::to_string(log.end))
        .end_object();
  });
}

Status list_plugins(Call& call) {
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("plugins").begin_array();
    for (const LoadedPlugin& plugin : call.site.inventory.plugins()) {
      json.begin_object()
          .member("kind", plugin.kind)
          .member("name", plugin.name)
          .member("version", plugin.version)
          .member("summary", plugin.summary)
          .member("library", plugin.library)
          .end_object();
    }
    json.end_array();
  });
}

}  // namespace

void add_node_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::runtime_info, runtime_info);
  dispatcher.on(RequestCode::keel_plugins, list_plugins);
}

}  // namespace keel::remoting
