// A broker unregisters by closing its connection, upon which every name server drops its address.
// The request for it is unsafe: Apache's 4.9 drops whoever has the id, who may be the new master.

#include <algorithm>
#include <chrono>
#include <keel/services/uplinks.hpp>
#include <span>
#include <thread>

#include "common/services/clustering.hpp"
#include "registration.hpp"
#include "remoting/requests/clustering.hpp"
#include "remoting/requests/name_server.hpp"
#include "uplink/node_client.hpp"
#include "uplink/uplink.hpp"

namespace keel::remoting {
namespace {

constexpr std::chrono::seconds renewal_period{1};
constexpr std::chrono::milliseconds registration_lifetime{6'000};
/// Changes that come closer than this share a registration.
constexpr std::chrono::milliseconds registration_gap{20};
/// Apache's name server may handle a registration after it has seen the connection close, and then
/// lists the stopped broker for two minutes. So a stop waits this long for the answer.
constexpr std::chrono::seconds registration_grace{1};
/// Under 4 MiB with the longest names, so well within a frame.
constexpr std::size_t topics_per_request = 5'000;

constexpr std::size_t max_remark_bytes = 1'024;

class Registrar {
 public:
  Registrar(const RemotingContext& context, const std::string& address, const std::stop_token& stop)
      : routing_(context.routing),
        client_(context, address, stop),
        started_(context.host.now_ms()) {}

  /// Whether the last update had a broker to register.
  bool has_broker() const { return has_broker_; }

  Status update(bool has_changed) {
    if (has_changed || !is_registered_) return register_all();
    const Result<bool> listed = is_listed();
    return listed && *listed ? Status{} : register_all();
  }

 private:
  using Topics = std::span<const std::pair<std::string, TopicConfig>>;

  /// A master that has stepped down stays listed until its successor has taken its place, for up to
  /// a second. It forwards meanwhile, and a client that got a route with no master would fail.
  void await_successor() {
    const auto deadline = std::chrono::steady_clock::now() + renewal_period;
    while (std::chrono::steady_clock::now() < deadline) {
      if (const Result<bool> listed = is_in_route_as_master(); !listed || !*listed) return;
      std::this_thread::sleep_for(registration_gap);
    }
  }

  Status register_all() {
    const std::optional<OwnRole> role = routing_.own_role();
    if (is_registered_ && broker_.id == master_id && role && role->id != master_id)
      await_successor();
    is_registered_ = false;
    has_broker_ = true;
    // It connects first, so that the topics are not copied for a name server that is down.
    if (Status connected = routing_.own_role() ? client_.connect() : Status{}; !connected)
      return connected;
    const std::optional<Registration> own = routing_.uplinks().own_registration();
    if (!own) {
      has_broker_ = false;
      client_.disconnect();
      return {};
    }
    broker_ = own->broker;
    epoch_ = own->epoch;
    lineage_ = own->lineage;
    promotions_ = epoch_ > 1 ? own->version : "";
    sample_topic_ = own->topics.empty() ? "" : own->topics.back().first;

    Topics rest = own->topics;
    // Name servers take a lone topic for an update, and Apache's 5.x refuses one from a stranger.
    Status sent = rest.size() <= 1 ? send({}) : Status{};
    while (sent && !rest.empty()) {
      const std::size_t count = std::min(rest.size(), topics_per_request);
      sent = send(rest.first(count));
      rest = rest.subspan(count);
    }
    is_registered_ = sent.ok();
    // What the name server took from this connection before is out of date.
    if (!sent) client_.disconnect();
    return sent;
  }

  Status send(Topics topics) {
    // Apache's name servers ignore topics that come under the version that they have.
    ++counter_;
    std::string body;
    JsonWriter json{body};
    json.begin_object().key("filterServerList").begin_array().end_array();
    write_version(json.key("topicConfigSerializeWrapper").begin_object().key("dataVersion"));
    json.key("topicConfigTable").begin_object();
    for (const auto& [name, config] : topics) {
      json.key(name)
          .begin_object()
          .member("perm", config.permissions)
          .member("readQueueNums", config.read_queues)
          .member("topicName", name)
          .member("writeQueueNums", config.write_queues)
          .end_object();
    }
    write_order_settings(json.end_object().end_object(), routing_.settings(), topics);
    json.end_object();
    const requests::RegisterBroker request{.broker = broker_fields(),
                                           .lifetime_ms = registration_lifetime.count(),
                                           .lineage = lineage_,
                                           .body = body};
    return client_.call(
        request, [this](const Command& reply) { return take_reply(reply); }, registration_grace);
  }

  Status take_reply(const Command& reply) {
    const std::string remark{reply.remark.substr(0, max_remark_bytes)};
    if (reply.response_code() == ResponseCode::illegal_operation)
      return Error{Cause::too_late, remark};
    // Apache's name servers are `busy` under load, and then name no master.
    if (reply.response_code() == ResponseCode::busy && remark.starts_with("the master of"))
      return Error{Cause::busy, remark};
    if (Status accepted = client_.check_success(reply); !accepted) return accepted;
    if (const Result<JsonDocument> body = JsonDocument::parse(reply.body))
      routing_.uplinks().report_order_settings(read_order_settings(body->root()));
    return {};
  }

  /// Also renews the registration.
  Result<bool> is_listed() {
    std::string version;
    JsonWriter json{version};
    write_version(json);
    requests::QueryDataVersion::Reply reply;
    const Status answered =
        client_.call(requests::QueryDataVersion{broker_fields(), version},
                     [&](const Command& command) { return read_fields(command, reply); });
    if (!answered) return answered.error();
    if (reply.has_changed) return false;
    if (broker_.id != master_id || sample_topic_.empty()) return true;

    // Apache's name servers say the same to a master that another has displaced, as a deposed one
    // can on 4.9. Only a route tells.
    return is_in_route_as_master();
  }

  Result<bool> is_in_route_as_master() {
    const auto route = client_.route(sample_topic_);
    if (!route) return route.error();
    return std::ranges::any_of(*route, [&](const RoutePart& part) {
      const auto master = part.brokers.addresses.find(master_id);
      return master != part.brokers.addresses.end() && master->second == broker_.address;
    });
  }

  requests::BrokerFields broker_fields() const {
    return {broker_.identity.name, broker_.identity.cluster, broker_.id, broker_.address};
  }

  void write_version(JsonWriter& json) const {
    json.begin_object()
        .member("counter", counter_)
        .member("stateVersion", epoch_)
        .member("timestamp", started_);
    if (!promotions_.empty()) json.member("keelPromotions", promotions_);
    json.end_object();
  }

  Routing& routing_;
  NodeClient client_;
  const TimeMs started_;

  // What was sent last.
  std::int64_t counter_ = 0;
  RemoteBroker broker_;
  Epoch epoch_ = 0;
  std::uint64_t lineage_ = 0;
  std::string promotions_;
  std::string sample_topic_;
  bool is_registered_ = false;
  bool has_broker_ = false;
};

/// A refused master is in no route, so it tells the name server, for operators to see. Closing the
/// connection takes that back.
void report_refusal(const RemotingContext& context, NodeClient& name_server) {
  const Status ready = context.clustering.readiness();
  if (ready || ready.error().cause != Cause::too_late) return name_server.disconnect();
  const BrokerIdentity own = context.broker->catalog.identity();
  const requests::BrokerHeartbeat report{.broker = std::string_view{own.name},
                                         .address = std::string_view{context.own_address},
                                         .cluster = std::string_view{own.cluster},
                                         .refusal = std::string_view{ready.error().message}};
  // The report is repeated every second, and the broker's log has the reason already.
  std::ignore = name_server.call(report, [](const Command&) { return Status{}; });
}

}  // namespace

void keep_registered(const std::stop_token& stop, const RemotingContext& context,
                     std::size_t server, const std::string& address) {
  Registrar registrar{context, address, stop};
  NodeClient refusal_client{context, address, stop};
  FailureLog failures{context.host, "register with the name server " + address};
  std::uint64_t seen = 0;
  while (true) {
    const std::uint64_t changes = context.routing.uplinks().await_own_change(
        seen, std::chrono::steady_clock::now() + renewal_period, stop);
    const Status updated = registrar.update(std::exchange(seen, changes) != changes);
    if (stop.stop_requested()) return;
    if (registrar.has_broker()) {
      failures.note(updated);
      context.routing.uplinks().report_registration(server, updated);
    }
    report_refusal(context, refusal_client);
    std::this_thread::sleep_for(registration_gap);
  }
}

}  // namespace keel::remoting
