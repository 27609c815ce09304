#include <memory>
#include <vector>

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
/// Some clients' deadline is their wait, and the reply must get there first.
constexpr TimeMs time_to_reply_ms = 300;

/// One ReceiveMessage call. It tries once on gRPC's thread. If it has to wait, the loop's thread
/// takes it over until it replies, so a waiting call costs no thread.
class Receive final : public grpc::ServerWriteReactor<v2::ReceiveMessageResponse> {
 public:
  Receive(Site& site, const grpc::CallbackServerContext& context,
          const v2::ReceiveMessageRequest& request)
      : site_(site),
        context_(context),
        request_(request),
        source_{client_id_of(context), request.group().name(),
                request.message_queue().topic().name()},
        filter_(to_filter(request.filter_expression())),
        is_go_push_(request.auto_renew() && header(context, "x-mq-language").starts_with("GO")) {}

  void start(std::shared_ptr<Receive> self, TimeMs time_left_ms) {
    self_ = std::move(self);
    if (const Verdict checked = check(time_left_ms); !checked) return reply(checked);
    if (!attempt()) return;
    if (++site_.waiting_receives > max_waiting_receives) {
      --site_.waiting_receives;
      return reply(
          {v2::TOO_MANY_REQUESTS, "{} receives are waiting already", max_waiting_receives});
    }
    const TimeMs wait_ms = std::min(wanted_wait_ms(), time_left_ms - time_to_reply_ms);
    on_loop([this, wait_ms] {
      timer_ = site_.loop.after(std::chrono::milliseconds{wait_ms}, [this] { give_up(); });
      wait();
    });
  }

  void OnCancel() override {
    on_loop([this] {
      if (timer_) give_up();
    });
  }

  void OnWriteDone(bool ok) override {
    if (ok) return write_next();
    write_failed_ = true;
    Finish(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    // A client uses nothing of a reply that did not end well.
    if (!leases_.empty() && (write_failed_ || context_.IsCancelled())) {
      site_.renewals.give_back(source_, leases_);
    }
    const std::shared_ptr<Receive> last = std::move(self_);
  }

 private:
  TimeMs invisible_ms() const {
    return request_.auto_renew() ? Renewals::lease_ms : to_ms(request_.invisible_duration());
  }

  TimeMs wanted_wait_ms() const {
    if (!request_.has_long_polling_timeout()) return longest_wait_ms;
    return std::clamp(to_ms(request_.long_polling_timeout()), shortest_wait_ms, longest_wait_ms);
  }

  Verdict check(TimeMs time_left_ms) const {
    if (Verdict known = check_client_id(source_.client_id); !known) return known;
    if (Verdict named = check_topic(request_.message_queue().topic()); !named) return named;
    if (Verdict named = check_group(request_.group()); !named) return named;
    if (invisible_ms() < shortest_invisible_ms || invisible_ms() > longest_invisible_ms) {
      return {v2::ILLEGAL_INVISIBLE_TIME, "{} ms is no invisible time. Use 10 s to 12 h.",
              invisible_ms()};
    }
    if (time_left_ms < shortest_wait_ms) {
      return {
          v2::ILLEGAL_POLLING_TIME,
          "the call's deadline is in {} ms. Give it 5 s or more, with a longer wait or timeout.",
          time_left_ms};
    }
    return {};
  }

  void on_loop(Loop::Task task) {
    site_.loop.post([alive = self_, task = std::move(task)] { task(); });
  }

  /// Replies, or returns true if there is nothing yet. The queue id is ignored: simple consumers
  /// go round the route, and would wait on empty queues.
  bool attempt() {
    const bool fifo =
        site_.broker.catalog.find_group(source_.group).value_or(GroupConfig{}).ordered;
    // A push consumer works through a reply in turn, so one group's retries would hold up the rest.
    const Order fifo_order =
        request_.auto_renew() ? Order::one_message_group : Order::by_message_group;
    std::vector<KeptMessage> taken;
    const Result<PopResult> result = site_.broker.popping.pop(
        {.group = source_.group,
         .queue = {source_.topic, any_queue},
         .max_messages = std::min(request_.batch_size(), fifo && is_go_push_ ? 1 : max_batch_size),
         .invisible_ms = invisible_ms(),
         .filter = &filter_,
         .order = fifo ? fifo_order : Order::none,
         .attempt_id = request_.attempt_id()},
        [&](const Message& message) { taken.emplace_back(message); });
    if (result && taken.empty()) {
      point_ = result->wait_point;
      return true;
    }
    stop_waiting();
    if (result) keep(std::move(taken), result->taken_at);
    reply(result ? Verdict{} : result.error());
    return false;
  }

  void keep(std::vector<KeptMessage> taken, TimeMs taken_at) {
    messages_ = std::move(taken);
    for (const KeptMessage& message : messages_) {
      leases_.push_back({message.numbers().queue_id, message.numbers().offset, taken_at});
    }
    if (request_.auto_renew()) site_.renewals.hold(source_, leases_);
  }

  void wait() {
    wait_ = site_.broker.waiting.wait(point_, [this] {
      on_loop([this] {
        if (timer_ && attempt()) wait();
      });
    });
  }

  void give_up() {
    site_.broker.waiting.cancel(point_, wait_);
    stop_waiting();
    reply({v2::MESSAGE_NOT_FOUND, "no new message"});
  }

  void stop_waiting() {
    if (!timer_) return;
    --site_.waiting_receives;
    timer_.reset();
  }

  /// The status, then the messages, then the time.
  void reply(const Verdict& verdict) {
    verdict.write_to(part_.mutable_status());
    StartWrite(&part_);  // It carries the headers, which a buffer hint would leave unsent.
  }

  /// Converts one message at a time, because a body may grow a great deal when it is decompressed.
  void write_next() {
    part_.Clear();
    if (written_ == messages_.size()) {
      set_ms(part_.mutable_delivery_timestamp(), site_.host.now_ms());
      return StartWriteAndFinish(&part_, {}, grpc::Status::OK);
    }
    const LeaseId& lease = leases_[written_];
    const ReceiptHandle handle{
        lease, request_.auto_renew() ? ReceiptHandle::renewed : lease.taken_at + invisible_ms()};
    v2::Message& out = *part_.mutable_message();
    std::move(messages_[written_++]).move_into(out, site_.store_host);
    *out.mutable_topic() = request_.message_queue().topic();
    out.mutable_system_properties()->set_receipt_handle(handle.text());
    StartWrite(&part_, grpc::WriteOptions{}.set_buffer_hint());
  }

  Site& site_;
  const grpc::CallbackServerContext& context_;
  const v2::ReceiveMessageRequest& request_;
  const Renewals::Source source_;
  const FilterExpression filter_;
  /// Go's push consumer goes on through a reply while a failed message waits for its retry.
  const bool is_go_push_;
  /// Until gRPC has done with it.
  std::shared_ptr<Receive> self_;

  /// Set while it waits.
  Loop::Timer timer_;
  WaitPoint point_;
  WaitId wait_ = 0;

  std::vector<LeaseId> leases_;
  std::vector<KeptMessage> messages_;
  v2::ReceiveMessageResponse part_;
  bool write_failed_ = false;
  std::size_t written_ = 0;
};

}  // namespace

grpc::ServerWriteReactor<v2::ReceiveMessageResponse>* receive_message(
    Site& site, const grpc::CallbackServerContext& context,
    const v2::ReceiveMessageRequest& request) {
  const auto time_left = context.deadline() - std::chrono::system_clock::now();
  const auto receive = std::make_shared<Receive>(site, context, request);
  receive->start(receive, std::chrono::ceil<std::chrono::milliseconds>(time_left).count());
  return receive.get();
}

}  // namespace keel::rpc
