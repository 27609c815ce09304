// The name server's side of brokers that register with it.

#include <keel/services/routing.hpp>

#include "common/java_crc.hpp"
#include "handlers/common.hpp"
#include "handlers/route_reply.hpp"
#include "registration.hpp"
#include "remoting/replies.hpp"
#include "remoting/requests/clustering.hpp"

namespace keel::remoting {
namespace {

RemoteBroker to_broker(const requests::BrokerFields& broker) {
  return {{std::string{broker.name}, std::string{broker.cluster}},
          broker.id,
          std::string{broker.address}};
}

Status register_broker(Call& call, const requests::RegisterBroker& request) {
  if (request.body_crc != 0 && request.body_crc != java_crc32(request.body)) {
    return Error{Cause::internal, "the registration does not match its checksum. Send it again."};
  }
  Registration registration{.broker = to_broker(request.broker),
                            .replication_address = std::string{request.replication_address},
                            .connection = call.peer.id(),
                            .lineage = request.lineage};
  registration.lifetime_ms = request.lifetime_ms.value_or(registration.lifetime_ms);
  if (Status read = read_registration(request.body, request.is_compressed, registration); !read) {
    return read;
  }

  const Result<MasterAddresses> master =
      call.context.registering.register_broker(call.caller(), registration);
  if (!master) return master.error();
  call.peer.has_registered_broker = true;
  FrameWriter reply = call.reply();
  if (!master->address.empty()) {
    reply.field("masterAddr", master->address).field("haServerAddr", master->replication_address);
  }
  // Apache's brokers mark their ordered topics by this.
  const NameSettings& known = call.context.routing.settings();
  JsonWriter json{reply.body()};
  json.begin_object().key("table").begin_object();
  for (const auto& [topic, queues] : known.list(ordered_topics_section)) json.member(topic, queues);
  write_order_settings(json.end_object(), known, registration.topics);
  json.end_object();
  reply.finish();
  return {};
}

/// A stranger is refused before the body of its request is read.
template <Handler handle>
Status for_brokers_only(Call& call) {
  const Status allowed = call.context.registering.may_register(call.caller());
  return allowed ? handle(call) : allowed;
}

template <auto handle>
Status described(Call& call) {
  return read_and_handle(call, handle);
}

Status query_data_version(Call& call, const requests::QueryDataVersion& request) {
  const Result<JsonDocument> version = JsonDocument::parse(request.body);
  if (!version) return version.error();
  const Result<bool> renewed = call.context.registering.renew(
      call.caller(), to_broker(request.broker), read_version(version->root()));
  if (!renewed) return renewed.error();
  return call.reply_with(
      requests::QueryDataVersion::Reply{!*renewed, *renewed ? request.body : ""});
}

Status register_topic(Call& call, JsonValue body) {
  const std::string_view topic = call.read.text("topic");
  if (!call.read.ok()) return call.read.error();
  return call.acknowledge(
      call.context.registering.register_topic(call.caller(), topic, read_route(body)));
}

Status broker_heartbeat(Call& call, const requests::BrokerHeartbeat& request) {
  const auto limited = [](std::string_view text) { return std::string{text.substr(0, 2'048)}; };
  const RemoteBroker broker{.identity = {std::string{request.broker}, {}},
                            .address = std::string{request.address}};
  if (const std::string_view refusal = request.refusal; !refusal.empty()) {
    call.context.refused_masters->put(
        {limited(request.cluster), limited(request.broker), limited(request.address),
         limited(refusal), call.context.host.steady_ms(), call.peer.shared_from_this()});
    return call.acknowledge();
  }
  const Result<bool> renewed = call.context.registering.renew(call.caller(), broker, {});
  return renewed ? call.acknowledge() : renewed.error();
}

Status unregister_broker(Call& call, const requests::BrokerFields& request) {
  return call.acknowledge(
      call.context.registering.unregister_broker(call.caller(), to_broker(request)));
}

}  // namespace

void add_broker_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::register_broker, for_brokers_only<described<register_broker>>);
  dispatcher.on(RequestCode::query_data_version, for_brokers_only<described<query_data_version>>);
  dispatcher.on(RequestCode::register_topic, for_brokers_only<with_body<register_topic>>);
  dispatcher.on(RequestCode::broker_heartbeat, for_brokers_only<described<broker_heartbeat>>);
  dispatcher.on<unregister_broker>(RequestCode::unregister_broker);
}

}  // namespace keel::remoting
