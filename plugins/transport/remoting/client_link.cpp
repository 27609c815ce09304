#include "client_link.hpp"

#include <fmt/core.h>

#include <keel/services/catalog.hpp>
#include <string>
#include <utility>
#include <vector>

#include "handlers/common.hpp"
#include "message_id.hpp"
#include "net/ip.hpp"
#include "remoting/signature.hpp"

namespace keel::remoting {
namespace {

/// The connection closes its session before it goes, so `peer_` outlives every call.
class RemotingLink final : public ClientLink {
 public:
  explicit RemotingLink(const Call& call)
      : context_(call.context),
        peer_(call.peer),
        language_(call.request.language),
        version_(call.request.version) {}

  ClientInfo info() const override {
    return {to_string(peer_.address()), std::string{language_name(language_)}, version_};
  }

  void relay(Peer& requester, const Header& request, RelayedFields fields, std::string_view body) {
    fields.emplace_back("brokerName", broker_name());
    peer_.post([requester = requester.weak_from_this(), header = request,
                fields = std::move(fields), body = std::string{body}](Peer& peer) {
      const std::int32_t opaque = peer.relays.add(requester, header);
      if (peer.is_congested()) return;
      FrameWriter frame{peer.output(), request_header(header.request_code(), opaque)};
      for (const auto& [name, value] : fields) frame.field(name, value);
      frame.finish(body);
    });
  }

  void rebalance(std::string_view group) override {
    std::string frame;
    FrameWriter{frame, one_way_header(RequestCode::members_changed, 0)}
        .field("consumerGroup", group)
        .finish();
    send_latest(fmt::format("rebalance {}", group), std::move(frame));
  }

  void reset_offsets(std::string_view group, std::string_view topic,
                     const OffsetsByQueue& offsets) override {
    std::string frame;
    FrameWriter writer{frame, one_way_header(RequestCode::reset_client_offset, 0)};
    writer.field("topic", topic).field("group", group).field("timestamp", 0).field("isForce", true);
    JsonWriter json{writer.body()};
    write_offset_table(json.begin_object(), broker_name(), topic, offsets, language_);
    json.end_object();
    writer.finish();
    send_latest(fmt::format("reset {} {}", group, topic), std::move(frame));
  }

  void check_transaction(const Message& half) override {
    const std::string_view unique_key = find_property(half.properties, property::unique_key);
    std::string id;
    append_message_id(id, context_.store_host, half.position);
    std::string record;
    append_record(record, half, context_.store_host);
    send_unless_congested(requests::CheckTransaction{
        half.offset, half.position, unique_key, unique_key, id, half.topic, broker_name(), record});
  }

  void reply(const Message& message) override {
    const requests::SendWithLongNames fields{.topic = message.topic,
                                             .queue_id = message.queue_id,
                                             .system_flags = message.system_flags,
                                             .born_time = message.born_time,
                                             .flag = message.flag,
                                             .properties = message.properties,
                                             .reconsume_times = message.reconsume_times};
    send_unless_congested(requests::PushReply{fields, to_string(message.born_host),
                                              to_string(context_.store_host),
                                              context_.host.now_ms(), message.body});
  }

 private:
  const std::string& broker_name() const { return context_.broker->catalog.identity().name; }

  /// Of the notices on one subject that a congested client has yet to get, only the last counts.
  void send_latest(std::string subject, std::string frame) {
    peer_.post([subject = std::move(subject), frame = std::move(frame)](Peer& peer) {
      peer.when_clear(subject, [frame](Peer& clear) { clear.output() += frame; });
    });
  }

  /// Messages must not pile up for a client that does not read. A check is repeated, and a
  /// requester has a time limit.
  void send_unless_congested(const auto& request) {
    std::string frame;
    write_frame({frame, one_way_header(request.code, 0)}, request);
    peer_.post([frame = std::move(frame)](Peer& peer) {
      if (!peer.is_congested()) peer.output() += frame;
    });
  }

  const RemotingContext& context_;
  Peer& peer_;
  Language language_;
  std::int32_t version_;
};

}  // namespace

Result<SessionId> session_of(Call& call) {
  if (call.peer.session != 0) return call.peer.session;
  Result<SessionId> opened =
      call.broker().membership.open_session(call.caller(), std::make_shared<RemotingLink>(call));
  if (opened) call.peer.session = *opened;
  return opened;
}

RelayedRequest::RelayedRequest(const Call& call, const requests::AskMember& member)
    : caller(call.peer.caller), group(member.group), client_id(member.client_id) {
  for (const auto& [name, value] : call.request.fields) {
    // The member could use the operator's credentials as its own.
    if (name != user_field && name != signature_field) fields.emplace_back(name, value);
  }
}

Status RelayedRequest::send(const Responder& to, Contact purpose, std::string_view body) const {
  bool is_relayed = false;
  Status allowed =
      to.broker().membership.reach(*caller, purpose, group, client_id, [&](ClientLink& link) {
        auto* own = dynamic_cast<RemotingLink*>(&link);
        is_relayed = own != nullptr;
        if (is_relayed) own->relay(to.peer, to.header, fields, body);
      });
  if (!allowed || is_relayed) return allowed;
  return Error{Cause::internal,
               fmt::format("group \"{}\" has no member \"{}\" that is connected by Remoting", group,
                           client_id)};
}

}  // namespace keel::remoting
