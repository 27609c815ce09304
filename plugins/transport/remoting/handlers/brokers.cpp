// The name server's side of brokers that register with it.

#include <keel/services/routing.hpp>

#include "common/java_crc.hpp"
#include "handlers/common.hpp"
#include "registration.hpp"
#include "remoting/replies.hpp"

namespace keel::remoting {
namespace {

RemoteBroker read_broker(FieldReader& read) {
  return {{std::string{read.text("brokerName")}, std::string{read.text("clusterName")}},
          read.required<std::int64_t>("brokerId"),
          std::string{read.text("brokerAddr")}};
}

Status check_registration_body(Call& call) {
  const auto crc = call.read.optional<std::uint32_t>("bodyCrc32").value_or(0);
  if (crc != 0 && crc != java_crc32(call.request.body)) {
    return Error{Cause::internal, "the registration does not match its checksum. Send it again."};
  }
  return {};
}

Status register_broker(Call& call) {
  if (Status allowed = call.site.registering.may_register(call.caller()); !allowed) return allowed;
  if (Status sound = check_registration_body(call); !sound) return sound;
  Registration registration{.broker = read_broker(call.read),
                            .replication_address = std::string{call.read.text_or("haServerAddr")},
                            .connection = call.peer.id()};
  registration.lifetime_ms =
      call.read.optional<std::int64_t>("heartbeatTimeoutMillis").value_or(registration.lifetime_ms);
  const bool is_compressed = call.read.optional<bool>("compressed").value_or(false);
  if (!call.read.ok()) return call.read.error();
  if (Status read = read_registration(call.request.body, is_compressed, registration); !read) {
    return read;
  }

  const Result<MasterAddresses> master =
      call.site.registering.register_broker(call.caller(), registration);
  if (!master) return master.error();
  call.peer.has_registered_broker = true;
  FrameWriter reply = call.reply();
  if (!master->address.empty()) {
    reply.field("masterAddr", master->address).field("haServerAddr", master->replication_address);
  }
  reply.finish();
  return {};
}

Status query_data_version(Call& call, JsonValue body) {
  const RemoteBroker broker = read_broker(call.read);
  if (!call.read.ok()) return call.read.error();
  const Result<bool> renewed =
      call.site.registering.renew(call.caller(), broker, read_version(body));
  if (!renewed) return renewed.error();
  if (!*renewed) {
    call.reply().field("changed", true).finish();
  } else {
    call.reply().field("changed", false).finish(call.request.body);
  }
  return {};
}

Status register_topic(Call& call, JsonValue body) {
  const std::string_view topic = call.read.text("topic");
  if (!call.read.ok()) return call.read.error();
  return call.acknowledge(
      call.site.registering.register_topic(call.caller(), topic, read_route(body)));
}

Status broker_heartbeat(Call& call) {
  const RemoteBroker broker{.identity = {std::string{call.read.text("brokerName")}, {}},
                            .address = std::string{call.read.text("brokerAddr")}};
  if (!call.read.ok()) return call.read.error();
  const Result<bool> renewed = call.site.registering.renew(call.caller(), broker, {});
  return renewed ? call.acknowledge() : renewed.error();
}

Status unregister_broker(Call& call) {
  const RemoteBroker broker = read_broker(call.read);
  if (!call.read.ok()) return call.read.error();
  return call.acknowledge(call.site.registering.unregister_broker(call.caller(), broker));
}

}  // namespace

void add_broker_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::register_broker, register_broker);
  dispatcher.on(RequestCode::query_data_version, with_body<query_data_version>);
  dispatcher.on(RequestCode::register_topic, with_body<register_topic>);
  dispatcher.on(RequestCode::broker_heartbeat, broker_heartbeat);
  dispatcher.on(RequestCode::unregister_broker, unregister_broker);
}

}  // namespace keel::remoting
