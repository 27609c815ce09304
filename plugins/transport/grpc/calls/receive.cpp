#include <memory>
#include <vector>

#include "access.hpp"
#include "calls/calls.hpp"
#include "outbound.hpp"
#include "receipt_handle.hpp"

namespace keel::rpc {
namespace {

constexpr std::int32_t max_batch_size = 32;
constexpr std::size_t max_waiting_receives = 100'000;
constexpr TimeMs shortest_invisible_ms = 10'000;
constexpr TimeMs shortest_wait_ms = 5'000;
constexpr TimeMs longest_wait_ms = 20'000;
/// How long a receive waits at one of several broker groups before it tries the next.
constexpr TimeMs longest_turn_ms = 500;
/// Some clients' deadline is their wait, and the reply must get there first.
constexpr TimeMs time_to_reply_ms = 300;

TimeMs steady_ms() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

ReceiveRequest wanted_by(const grpc::CallbackServerContext& call_context,
                         const v2::ReceiveMessageRequest& request) {
  const bool is_push = request.auto_renew();
  // Go's push consumer goes on through a reply while a failed message waits for its retry.
  const bool is_go_push = is_push && header(call_context, "x-mq-language").starts_with("GO");
  return {.reader = {request.group().name(), request.message_queue().topic().name()},
          .filter = to_filter(request.filter_expression()),
          .attempt_id = request.attempt_id(),
          .invisible_ms = is_push ? Renewals::lease_ms : to_ms(request.invisible_duration()),
          .max_messages = std::min(request.batch_size(), max_batch_size),
          .max_fifo_messages = is_go_push ? 1 : max_batch_size,
          // A push consumer works through a reply in turn, so one message group's retries would
          // hold up the rest.
          .fifo_order = is_push ? Order::one_message_group : Order::by_message_group};
}

/// One ReceiveMessage call. It asks one master at a time, so each step follows the last, on
/// whichever thread that ended, and a waiting call costs no thread.
class Receive final : public grpc::ServerWriteReactor<v2::ReceiveMessageResponse> {
 public:
  Receive(GrpcContext& context, const grpc::CallbackServerContext& call_context,
          const v2::ReceiveMessageRequest& request)
      : context_(context),
        call_context_(call_context),
        request_(request),
        client_id_(client_id_of(call_context)),
        wanted_(wanted_by(call_context, request)) {}

  void start(std::unique_ptr<Receive> self, TimeMs time_left_ms) {
    self_ = std::move(self);
    const bool has_room = ++context_.waiting_receives <= max_waiting_receives;
    if (const RpcStatus checked = check(time_left_ms); !checked) return reply(checked);
    if (!has_room) {
      return reply(
          {v2::TOO_MANY_REQUESTS, "{} receives are waiting already", max_waiting_receives});
    }
    const std::size_t bytes = bytes_per_open_call + (2 * wanted_.filter.text.size());
    if (const Status room = context_.memory.check_room(bytes, "another receive"); !room) {
      return reply({v2::TOO_MANY_REQUESTS, "{}", room.error().message});
    }
    memory_ = context_.memory.hold(bytes);
    wait_left_ms_ = std::min(wanted_wait_ms(), time_left_ms - time_to_reply_ms);
    end_ms_ = steady_ms() + wait_left_ms_;
    context_.cluster.find(wanted_.reader.topic, [this](const Result<RouteQueues>& shares) {
      const RpcStatus chosen = shares ? choose_masters(*shares) : shares.error();
      chosen ? take() : reply(chosen);
    });
  }

  void OnCancel() override { cancelled_.request_stop(); }

  void OnWriteDone(bool ok) override {
    if (ok) return write_next();
    write_failed_ = true;
    Finish(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    // A client uses nothing of a reply that did not end well.
    if (!taken_.empty() && (write_failed_ || call_context_.IsCancelled())) {
      context_.renewals.give_back(source(), leases());
    }
    const std::unique_ptr<Receive> last = std::move(self_);
  }

 private:
  TimeMs wanted_wait_ms() const {
    if (!request_.has_long_polling_timeout()) return longest_wait_ms;
    return std::clamp(to_ms(request_.long_polling_timeout()), shortest_wait_ms, longest_wait_ms);
  }

  RpcStatus check(TimeMs time_left_ms) const {
    if (RpcStatus allowed = Caller{context_.guard, call_context_}.may(request_); !allowed)
      return allowed;
    if (RpcStatus known = check_client_id(client_id_); !known) return known;
    if (RpcStatus named = check_topic(request_.message_queue().topic()); !named) return named;
    if (RpcStatus named = check_group(request_.group()); !named) return named;
    if (wanted_.invisible_ms < shortest_invisible_ms ||
        wanted_.invisible_ms > longest_invisible_ms) {
      return {v2::ILLEGAL_INVISIBLE_TIME, "{} ms is no invisible time. Use 10 s to 12 h.",
              wanted_.invisible_ms};
    }
    if (time_left_ms < shortest_wait_ms) {
      return {
          v2::ILLEGAL_POLLING_TIME,
          "the call's deadline is in {} ms. Give it 5 s or more, with a longer wait or timeout.",
          time_left_ms};
    }
    return {};
  }

  /// A push consumer has a receive at each broker group. A simple consumer goes round the route,
  /// and would wait at an empty one, so the queue that it names is only where the search starts.
  RpcStatus choose_masters(const RouteQueues& shares) {
    const auto named =
        std::ranges::find(shares, request_.message_queue().broker().name(), &BrokerQueues::broker);
    const std::size_t count = request_.auto_renew() && named != shares.end() ? 1 : shares.size();
    const BrokerQueues* leaderless = nullptr;
    for (std::size_t step = 0; step < count; ++step) {
      const BrokerQueues& share = shares[(named - shares.begin() + step) % shares.size()];
      if (share.readable == 0) continue;
      if (share.master) {
        masters_.push_back(*share.master);
      } else {
        leaderless = &share;
      }
    }
    unvisited_ = masters_.size();
    if (!masters_.empty()) return {};
    return leaderless != nullptr ? leaderless->master.error()
                                 : unreadable_topic(request_.message_queue().topic());
  }

  /// Of several masters, each is asked once before any is waited at.
  void take() {
    TimeMs wait_ms = wait_left_ms_;
    if (masters_.size() > 1) wait_ms = unvisited_ > 0 ? 0 : std::min(wait_ms, longest_turn_ms);
    if (unvisited_ > 0) --unvisited_;
    wait_left_ms_ -= wait_ms;
    // The call may be over, and this object gone, before `take` returns.
    const std::shared_ptr<Master> master = masters_.front();
    master->take(wanted_, wait_ms, cancelled_.get_token(),
                 [this](Result<std::vector<Delivery>> taken) { took(std::move(taken)); });
  }

  void took(Result<std::vector<Delivery>> taken) {
    if (taken && !taken->empty()) {
      taken_ = std::move(*taken);
      expires_ = request_.auto_renew() ? ReceiptHandle::renewed
                                       : context_.host.now_ms() + wanted_.invisible_ms;
      if (request_.auto_renew()) context_.renewals.hold(source(), leases());
      return reply({});
    }
    // One that has failed is left out, and its error counts only if it was the last.
    if (taken) {
      std::ranges::rotate(masters_, masters_.begin() + 1);
    } else {
      masters_.erase(masters_.begin());
    }
    if (masters_.empty()) return reply(taken.error());
    wait_left_ms_ = std::min(wait_left_ms_, end_ms_ - steady_ms());
    if (wait_left_ms_ > 0 && !cancelled_.stop_requested()) return take();
    reply({v2::MESSAGE_NOT_FOUND, "no new message"});
  }

  const MasterAddress& origin() const { return masters_.front()->origin(); }
  Renewals::Source source() const { return {client_id_, origin().broker, wanted_.reader}; }

  std::vector<Lease> leases() const {
    std::vector<Lease> all;
    all.reserve(taken_.size());
    for (const Delivery& one : taken_) all.push_back(one.lease);
    return all;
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
    if (written_ == taken_.size()) {
      set_ms(part_.mutable_delivery_timestamp(), context_.host.now_ms());
      return StartWriteAndFinish(&part_, {}, grpc::Status::OK);
    }
    Delivery& next = taken_[written_++];
    v2::Message& out = *part_.mutable_message();
    convert_outbound(std::move(next.message), origin().address, out);
    *out.mutable_topic() = request_.message_queue().topic();
    out.mutable_system_properties()->set_receipt_handle(
        ReceiptHandle{origin().broker, next.lease, expires_}.text());
    StartWrite(&part_, grpc::WriteOptions{}.set_buffer_hint());
  }

  GrpcContext& context_;
  const grpc::CallbackServerContext& call_context_;
  const v2::ReceiveMessageRequest& request_;
  const std::string client_id_;
  const ReceiveRequest wanted_;
  /// Until gRPC has done with it.
  std::unique_ptr<Receive> self_;
  std::shared_ptr<void> memory_;
  std::stop_source cancelled_;

  /// The first is the one that is being asked, and in the end the one that gave.
  std::vector<std::shared_ptr<Master>> masters_;
  std::size_t unvisited_ = 0;
  /// Counted down by each turn as well as by the clock, in case a master does not wait.
  TimeMs wait_left_ms_ = 0;
  TimeMs end_ms_ = 0;

  std::vector<Delivery> taken_;
  TimeMs expires_ = 0;
  v2::ReceiveMessageResponse part_;
  bool write_failed_ = false;
  std::size_t written_ = 0;
};

}  // namespace

grpc::ServerWriteReactor<v2::ReceiveMessageResponse>* receive_message(
    GrpcContext& context, const grpc::CallbackServerContext& call_context,
    const v2::ReceiveMessageRequest& request) {
  const auto time_left = call_context.deadline() - std::chrono::system_clock::now();
  auto owner = std::make_unique<Receive>(context, call_context, request);
  Receive* const receive = owner.get();
  receive->start(std::move(owner), std::chrono::ceil<std::chrono::milliseconds>(time_left).count());
  return receive;
}

}  // namespace keel::rpc
