#include <memory>
#include <vector>

#include "calls/calls.hpp"
#include "fields.hpp"
#include "outbound.hpp"
#include "receipt_handle.hpp"

namespace keel::rpc {
namespace {

constexpr std::int32_t max_batch_size = 32;
constexpr std::size_t max_waiting_receives = 100'000;
constexpr TimeMs shortest_invisible_ms = 10'000;
constexpr TimeMs shortest_wait_ms = 5'000;
constexpr TimeMs longest_wait_ms = 20'000;
/// Some clients' deadline is their wait, and the reply must get there first.
constexpr TimeMs time_to_reply_ms = 300;

TimeMs invisible_ms_of(const v2::ReceiveMessageRequest& request) {
  return request.auto_renew() ? renewed_lease_ms : to_ms(request.invisible_duration());
}

ReceiveRequest to_receive(const ReadPermit& permit, const grpc::CallbackServerContext& call_context,
                          const v2::ReceiveMessageRequest& request) {
  const bool is_push = request.auto_renew();
  // Go's push consumer goes on through a reply while a failed message waits for its retry.
  // Its lite push consumer does the same, and asks for no renewal.
  const bool is_go = header(call_context, "x-mq-language").starts_with("GO");
  return {.permit = permit,
          .filter = to_filter(request.filter_expression()),
          .attempt_id = request.attempt_id(),
          .invisible_ms = invisible_ms_of(request),
          .max_messages = std::min(request.batch_size(), max_batch_size),
          .max_fifo_messages = is_go && is_push ? 1 : max_batch_size,
          // A push consumer works through a reply in turn, so one message group's retries would
          // hold up the rest.
          .fifo_order = is_push ? Order::one_message_group : Order::by_message_group,
          .max_lite_messages = is_go ? 1 : max_batch_size};
}

/// One ReceiveMessage call.
class Receive final : public grpc::ServerWriteReactor<v2::ReceiveMessageResponse> {
 public:
  Receive(GrpcContext& context, const grpc::CallbackServerContext& call_context,
          const v2::ReceiveMessageRequest& request)
      : context_(context), call_context_(call_context), request_(request) {}

  void start(std::shared_ptr<Receive> self, TimeMs time_left_ms) {
    self_ = std::move(self);
    const bool has_room = ++context_.waiting_receives <= max_waiting_receives;
    if (const RpcStatus checked = admit(time_left_ms); !checked) return reply(checked);
    if (!has_room) {
      return reply(
          {v2::TOO_MANY_REQUESTS, "{} receives are waiting already", max_waiting_receives});
    }
    const std::size_t bytes =
        bytes_per_open_call + (2 * request_.filter_expression().expression().size());
    if (const Status room = context_.memory.check_room(bytes, "another receive"); !room) {
      return reply({v2::TOO_MANY_REQUESTS, "{}", room.error().message});
    }
    memory_ = context_.memory.hold(bytes);
    if (context_.streamless.is_news(*permit_)) note_consumer();
    // A push consumer has a receive at each broker group. A simple consumer goes round the route,
    // and would wait at an empty one, so the queue that it names is only where the search starts.
    const ReceivePlan plan{.broker = request_.message_queue().broker().name(),
                           .asks_only_there = request_.auto_renew(),
                           .renews_leases = request_.auto_renew(),
                           .wait_ms = std::min(wanted_wait_ms(), time_left_ms - time_to_reply_ms)};
    context_.gateway->receive(to_receive(*permit_, call_context_, request_), plan,
                              cancelled_.get_token(), std::bind_front(&Receive::on_found, this));
  }

  void OnCancel() override { cancelled_.request_stop(); }

  void OnWriteDone(bool ok) override {
    if (ok) return write_next();
    write_failed_ = true;
    Finish(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    // A client uses nothing of a reply that did not end well.
    if (!found_.messages.empty() && (write_failed_ || call_context_.IsCancelled())) {
      std::vector<Lease> leases;
      leases.reserve(found_.messages.size());
      for (const Delivery& one : found_.messages) leases.push_back(one.lease);
      context_.gateway->give_back(*permit_, found_.origin.broker, leases);
    }
    const std::shared_ptr<Receive> last = std::move(self_);
  }

 private:
  TimeMs wanted_wait_ms() const {
    if (!request_.has_long_polling_timeout()) return longest_wait_ms;
    return std::clamp(to_ms(request_.long_polling_timeout()), shortest_wait_ms, longest_wait_ms);
  }

  void note_consumer() const {
    ClientInfo client = describe_client(call_context_);
    client.receives_by_hand = !request_.auto_renew();
    context_.loop.post([&context = context_, permit = *permit_, client,
                        filter = to_filter(request_.filter_expression())] {
      context.streamless.add(permit, client, filter);
    });
  }

  /// Sets `permit_`, and checks the request.
  RpcStatus admit(TimeMs time_left_ms) {
    const Result<Caller> caller = authenticate(context_.guard, call_context_);
    if (!caller) return unauthorized(caller.error());
    permit_ = context_.gateway->permit_read(*caller, request_.group().name(),
                                            request_.message_queue().topic().name());
    if (!permit_) return unauthorized(permit_.error());
    if (RpcStatus known = check_client_id(caller->client_id); !known) return known;
    const TimeMs invisible_ms = invisible_ms_of(request_);
    if (RpcStatus named = check_topic(request_.message_queue().topic()); !named) return named;
    if (RpcStatus named = check_group(request_.group()); !named) return named;
    RpcStatus hidden =
        check_invisible_time(invisible_ms, shortest_invisible_ms, longest_invisible_ms);
    if (!hidden) return hidden;
    if (time_left_ms < shortest_wait_ms) {
      return {
          v2::ILLEGAL_POLLING_TIME,
          "the call's deadline is in {} ms. Give it 5 s or more, with a longer wait or timeout.",
          time_left_ms};
    }
    return {};
  }

  void on_found(Result<Deliveries> found) {
    if (!found) return reply(found.error());
    if (found->messages.empty()) return reply({v2::MESSAGE_NOT_FOUND, "no new message"});
    found_ = std::move(*found);
    expires_ =
        request_.auto_renew()
            ? ReceiptHandle::renewed
            : ReceiptHandle::expiry_at(context_.host.steady_ms() + invisible_ms_of(request_));
    reply({});
  }

  /// The status, then the messages, then the time.
  void reply(const RpcStatus& outcome) {
    --context_.waiting_receives;
    context_.meter.add(1, {});
    if (!outcome && outcome.code != v2::MESSAGE_NOT_FOUND) context_.meter.add_error();
    outcome.write_to(part_.mutable_status());
    StartWrite(&part_);  // It carries the headers, which a buffer hint would leave unsent.
  }

  /// Converts one message at a time, because a body may grow a great deal when it is decompressed.
  void write_next() {
    part_.Clear();
    if (written_ == found_.messages.size()) {
      set_ms(part_.mutable_delivery_timestamp(), context_.host.now_ms());
      return StartWriteAndFinish(&part_, {}, grpc::Status::OK);
    }
    Delivery& next = found_.messages[written_++];
    v2::Message& out = *part_.mutable_message();
    convert_outbound(std::move(next.message), found_.origin.address, out);
    *out.mutable_topic() = request_.message_queue().topic();
    out.mutable_system_properties()->set_receipt_handle(
        ReceiptHandle{found_.origin.broker, next.lease, expires_}.text());
    StartWrite(&part_, grpc::WriteOptions{}.set_buffer_hint());
  }

  GrpcContext& context_;
  const grpc::CallbackServerContext& call_context_;
  const v2::ReceiveMessageRequest& request_;
  Result<ReadPermit> permit_ = Error{};
  /// Until gRPC has done with it.
  std::shared_ptr<Receive> self_;
  std::shared_ptr<void> memory_;
  std::stop_source cancelled_;

  Deliveries found_;
  TimeMs expires_ = 0;
  v2::ReceiveMessageResponse part_;
  bool write_failed_ = false;
  std::size_t written_ = 0;
};

}  // namespace

grpc::ServerWriteReactor<v2::ReceiveMessageResponse>* receive_message(
    GrpcContext& context, const grpc::CallbackServerContext& call_context,
    const v2::ReceiveMessageRequest& request) {
  const auto owner = std::make_shared<Receive>(context, call_context, request);
  Receive* const receive = owner.get();
  once_user_is_known(context, call_context, [owner, deadline = call_context.deadline()] {
    const auto time_left = deadline - std::chrono::system_clock::now();
    owner->start(owner, std::chrono::ceil<std::chrono::milliseconds>(time_left).count());
  });
  return receive;
}

}  // namespace keel::rpc
