#pragma once

#include <keel/result.hpp>
#include <unordered_map>

#include "context.hpp"
#include "peer.hpp"
#include "remoting/description.hpp"

namespace keel::remoting {

/// All that it takes to answer one request.
struct Responder {
  const RemotingContext& context;
  Peer& peer;
  const Header& header;

  const BrokerServices& broker() const { return *context.broker; }
  FrameWriter reply(ResponseCode code = ResponseCode::success) const {
    return peer.reply(header, code);
  }

  /// Answers with a reply that remoting/requests describes.
  Status reply_with(const auto& described) const {
    write_frame(reply(), described);
    return {};
  }

  /// Answers with a bare success, or passes the error on.
  Status acknowledge(Status outcome = {}) const {
    if (outcome) reply().finish();
    return outcome;
  }
};

/// Whether a connection's later requests wait until this one has been answered.
enum class Ordering : std::uint8_t {
  /// They do, so they see its effect, and a client cannot make large replies pile up.
  strict,
  /// They wait only once four of these do. It is for large replies that may wait for the archive.
  loose,
  none,
};

/// One request being handled. Its bytes last until the batches of this turn are submitted.
struct Call : Responder {
  const Command& request;
  /// For the fields of requests that only Apache's programs send, which no struct describes.
  FieldReader read{request.fields};

  const Caller& caller() const { return *peer.caller; }

  /// Makes the callback for a service call. `answer(Responder, outcome)` then runs on the
  /// connection's thread, and either answers or returns the error to answer with.
  auto on_outcome(auto answer, Ordering ordering = Ordering::strict) const {
    return [context = &context, peer = peer.shared_from_this(), header = header,
            weight = begin_wait(ordering), answer = std::move(answer)](auto outcome) {
      peer->post([context, header, weight, answer, outcome = std::move(outcome)](Peer& client) {
        const Responder to{*context, client, header};
        end_wait(to, weight, answer(to, outcome));
      });
    };
  }

  /// As `on_outcome`, but `answer` gets the value of a Result, and an error is the answer.
  auto on_value(auto answer, Ordering ordering = Ordering::strict) const {
    return on_outcome(
        [answer = std::move(answer)](const Responder& to, const auto& result) -> Status {
          return result ? answer(to, *result) : result.error();
        },
        ordering);
  }

  /// Makes a callback that answers with a bare success or with the error.
  Done<Status> acknowledge_later(Ordering ordering = Ordering::strict) const;

 private:
  /// Returns how much it added to the peer's unanswered calls.
  std::size_t begin_wait(Ordering ordering) const;
  static void end_wait(const Responder& to, std::size_t weight, const Status& answered);
};

/// Answers the call, now or later, or returns the error to answer with.
using Handler = Status (*)(Call&);

/// Reads the request that `handle` takes, and calls it.
template <typename Request>
Status read_and_handle(Call& call, Status (*handle)(Call&, const Request&)) {
  if constexpr (IsJsonObject<Request>) {
    const Result<JsonDocument> body = JsonDocument::parse(call.request.body);
    return body ? handle(call, from_json<Request>(body->root())) : body.error();
  } else {
    Request request;
    Status read = read_fields(call.request, request);
    return read ? handle(call, request) : read;
  }
}

template <typename Request>
RequestCode code_handled_by(Status (* /*handle*/)(Call&, const Request&)) {
  return Request{}.code;
}

/// The requests that one kind of port serves.
class Dispatcher {
 public:
  static Dispatcher for_broker();
  static Dispatcher for_name_server();
  static Dispatcher for_proxy();

  void on(RequestCode code, Handler handler) { handlers_.emplace(code, handler); }
  /// For a function that takes the call and a struct of remoting/requests.
  template <auto handle>
  void on(RequestCode code = code_handled_by(handle)) {
    on(code, [](Call& call) { return read_and_handle(call, handle); });
  }
  /// If an authenticator must first be asked about the request's user, this pauses the peer until
  /// that is done, and returns true. The request must then be offered again.
  bool awaits_user(const RemotingContext& context, Peer& peer, const Command& request) const;

  /// The same while the broker group changes its master.
  bool awaits_master(const RemotingContext& context, Peer& peer) const;

  void dispatch(const RemotingContext& context, Peer& peer, const Command& request) const;

 private:
  std::unordered_map<RequestCode, Handler> handlers_;
  bool is_for_broker_ = false;
  bool is_for_proxy_ = false;
};

// Each file in handlers/ adds its own.
void add_account_handlers(Dispatcher& dispatcher);
void add_ack_handlers(Dispatcher& dispatcher);
void add_assignment_handlers(Dispatcher& dispatcher);
void add_broker_handlers(Dispatcher& dispatcher);
void add_certificate_handlers(Dispatcher& dispatcher);
void add_client_handlers(Dispatcher& dispatcher);
void add_cluster_handlers(Dispatcher& dispatcher);
void add_archive_handlers(Dispatcher& dispatcher);
void add_backlog_handlers(Dispatcher& dispatcher);
void add_deferred_handlers(Dispatcher& dispatcher);
void add_explain_handlers(Dispatcher& dispatcher);
void add_find_handlers(Dispatcher& dispatcher);
void add_group_handlers(Dispatcher& dispatcher);
void add_lite_handlers(Dispatcher& dispatcher);
void add_lock_handlers(Dispatcher& dispatcher);
void add_membership_handlers(Dispatcher& dispatcher);
void add_name_server_cluster_handlers(Dispatcher& dispatcher);
void add_name_server_handlers(Dispatcher& dispatcher);
void add_name_setting_handlers(Dispatcher& dispatcher);
void add_node_handlers(Dispatcher& dispatcher);
void add_offset_handlers(Dispatcher& dispatcher);
void add_pop_handlers(Dispatcher& dispatcher);
void add_progress_handlers(Dispatcher& dispatcher);
void add_proxy_handlers(Dispatcher& dispatcher);
void add_pull_handlers(Dispatcher& dispatcher);
void add_send_handlers(Dispatcher& dispatcher);
void add_stats_handlers(Dispatcher& dispatcher);
void add_summary_handlers(Dispatcher& dispatcher);
void add_testing_handlers(Dispatcher& dispatcher);
void add_topic_handlers(Dispatcher& dispatcher);

}  // namespace keel::remoting
