#include <deque>
#include <memory>
#include <set>

#include "calls/calls.hpp"
#include "fields.hpp"
#include "group_membership.hpp"
#include "outbound.hpp"

namespace keel::rpc {

/// One client's Telemetry stream. A producer can be asked about a transaction only while it has
/// one.
///
/// Threading: gRPC's reactions only post. All else is on the loop's thread.
class TelemetryStream final
    : public grpc::ServerBidiReactor<v2::TelemetryCommand, v2::TelemetryCommand>,
      public TransactionListener,
      public std::enable_shared_from_this<TelemetryStream> {
 public:
  TelemetryStream(GrpcContext& context, const grpc::CallbackServerContext& call_context)
      : context_(context),
        client_id_(header(call_context, "x-mq-client-id")),
        client_(describe_client(call_context)) {}

  void start(const grpc::CallbackServerContext& call_context) {
    self_ = shared_from_this();
    once_user_is_known(context_, call_context,
                       [self = self_, &call_context] { self->admit(call_context); });
  }

  void admit(const grpc::CallbackServerContext& call_context) {
    on_loop([this, &call_context] {
      caller_ = authenticate(context_.guard, call_context);
      if (!caller_) return refuse(unauthorized(caller_.error()));
      client_id_ = caller_->client_id;
      listed_ = context_.streams.emplace(client_id_, this);
      if (const RpcStatus known = check_client_id(client_id_); !known) return refuse(known);
      if (const Status room = context_.memory.check_room(bytes_per_open_call, "another client");
          !room) {
        return refuse({v2::TOO_MANY_REQUESTS, "{}", room.error().message});
      }
      memory_ = context_.memory.hold(bytes_per_open_call);
      context_.streamless.forget(client_id_);
      if (context_.guard.has_users()) check_login_later();
      StartRead(&received_);
    });
  }

  void renew_membership() {
    if (membership_) membership_->renew();
    const TimeMs now = context_.host.steady_ms();
    if (!settings_.settings().has_subscription() || now - announced_ < announce_interval_ms) return;
    announced_ = now;
    // This tells every master again that the consumer's filters are in use.
    std::ignore = context_.gateway->describe_group(*caller_, to_role(settings_.settings()),
                                                   [](const Result<GroupRules>&) {});
    list_member();
  }

  void add_topic(const std::string& topic) {
    const Result<SendPermit> permit = context_.gateway->permit_send(*caller_, topic);
    // Beyond the limit, other producers are asked instead.
    if (permit && topics_.size() < max_topics && topics_.insert(topic).second) {
      context_.gateway->add_producer(*permit, *this);
    }
  }

  void unsubscribe_lite(const std::string& name) {
    v2::TelemetryCommand command;
    command.mutable_notify_unsubscribe_lite_command()->set_lite_topic(name);
    write(std::move(command));
  }

  /// No client ends its lite subscriptions when it stops.
  void leave_lite_topics() const {
    const ConsumerRole role = to_role(settings_.settings());
    if (role.is_lite != true || role.subscriptions.empty()) return;
    const auto permit =
        context_.gateway->permit_read(*caller_, role.group, role.subscriptions.front().topic);
    // After a failure they lapse.
    if (permit)
      context_.gateway->change_lite(*permit, {LiteChange::Action::remove_all},
                                    [](const Status&) {});
  }

  void repeat_settings_soon() {
    if (context_.host.steady_ms() - opened_ > newness_ms) return;
    repeat_ = context_.loop.after(repeat_delay, [this] {
      if (settings_.has_settings()) write(settings_);
    });
  }

  void OnReadDone(bool ok) override {
    on_loop([this, ok] { ok ? handle_received() : end(grpc::Status::OK); });
  }
  void OnWriteDone(bool ok) override {
    context_.loop.post([self = shared_from_this(), ok] { self->written(ok); });
  }
  void OnCancel() override {
    on_loop([this] { end(grpc::Status::CANCELLED); });
  }
  void OnDone() override {
    memory_.reset();
    const std::shared_ptr<TelemetryStream> last = std::move(self_);
  }

  void ask(TransactionCheck check) override {
    v2::TelemetryCommand command;
    auto& recover = *command.mutable_recover_orphaned_transaction_command();
    const Message& numbers = check.half.numbers;
    recover.set_transaction_id(
        transaction_id(numbers.offset, numbers.position, check.origin.broker));
    convert_outbound(std::move(check.half), check.origin.address, *recover.mutable_message());
    write(std::move(command));
  }

 private:
  static constexpr TimeMs newness_ms = 20'000;
  static constexpr TimeMs announce_interval_ms = 30'000;
  static constexpr std::chrono::milliseconds repeat_delay{200};
  static constexpr std::chrono::milliseconds retry_delay{500};
  static constexpr std::chrono::milliseconds login_check_interval{5'000};
  static constexpr std::size_t max_topics = 4'096;
  static constexpr std::size_t max_unsent_bytes = std::size_t{4} << 20;

  /// Dropped once the stream is ending.
  void on_loop(Loop::Task task) {
    context_.loop.post([self = shared_from_this(), task = std::move(task)] {
      if (!self->ending_) task();
    });
  }

  /// Once its user or its secret has gone, the stream is of no use, and the client should open
  /// another with the credentials that it has by then.
  void check_login_later() {
    login_check_ = context_.loop.after(login_check_interval, [this] {
      on_loop([this] {
        const Status valid = context_.guard.authorize(*caller_, {Action::connect});
        valid ? check_login_later() : refuse(unauthorized(valid.error()));
      });
    });
  }

  /// Nothing more is read until the settings have been answered.
  void handle_received() {
    if (!received_.has_settings()) return StartRead(&received_);
    if (const RpcStatus valid = check_settings(received_.settings()); !valid) return refuse(valid);
    const bool is_node_client = client_.language == "HTTP" || client_.language == "NODE_JS";
    const Status allowed =
        complete_settings(context_, *caller_, is_node_client, *received_.mutable_settings(),
                          [this, alive = shared_from_this()](const Status& completed) {
                            on_loop([this, completed] { answer_settings(completed); });
                          });
    if (!allowed) refuse(unauthorized(allowed.error()));
  }

  void answer_settings(const Status& completed) {
    if (!completed && completed.error().cause == Cause::unavailable) {
      // Most clients would not ask again for minutes, and a guess could break a FIFO group's order.
      retry_ = context_.loop.after(retry_delay, [this] { handle_received(); });
      return;
    }
    if (!completed) return refuse(completed);
    for (const auto& topic : received_.settings().publishing().topics()) add_topic(topic.name());
    RpcStatus{}.write_to(received_.mutable_status());
    settings_ = received_;
    const bool is_consumer = settings_.settings().has_subscription();
    if (context_.broker != nullptr) {
      membership_.emplace(
          context_, *caller_, client(),
          is_consumer ? std::optional{to_role(settings_.settings())} : std::nullopt);
    }
    if (is_consumer) list_member();
    write(settings_);
    StartRead(&received_);
  }

  ClientInfo client() const {
    ClientInfo info = client_;
    info.receives_by_hand = settings_.settings().client_type() == v2::SIMPLE_CONSUMER ||
                            settings_.settings().client_type() == v2::LITE_SIMPLE_CONSUMER;
    return info;
  }

  void list_member() const {
    context_.gateway->list_member(*caller_, member_key_,
                                  {client_id_, client(), to_role(settings_.settings())});
  }

  void refuse(const RpcStatus& outcome) {
    context_.host.warn(fmt::format("refusing client \"{:.200}\": {}", client_id_, outcome.message));
    v2::TelemetryCommand command;
    outcome.write_to(command.mutable_status());
    write(command);
    end({grpc::StatusCode::INVALID_ARGUMENT, command.status().message()});
  }

  /// Dropped for a client that does not read: settings are asked for again, and checks repeat.
  void write(v2::TelemetryCommand command) {
    if (unsent_bytes_ > max_unsent_bytes) return;
    unsent_bytes_ += command.ByteSizeLong();
    unsent_.push_back(std::move(command));
    if (unsent_.size() == 1) StartWrite(&unsent_.front());
  }

  void written(bool ok) {
    unsent_bytes_ -= unsent_.front().ByteSizeLong();
    unsent_.pop_front();
    if (!ok) unsent_.clear();
    if (!unsent_.empty()) return StartWrite(&unsent_.front());
    if (ending_) return Finish(*ending_);
    if (!ok) end(grpc::Status::CANCELLED);
  }

  /// Finishes once what is queued has been written.
  void end(const grpc::Status& status) {
    ending_ = status;
    repeat_.reset();
    retry_.reset();
    login_check_.reset();
    membership_.reset();
    if (settings_.settings().has_subscription()) context_.gateway->unlist_member(member_key_);
    if (listed_) context_.streams.erase(*listed_);
    for (const std::string& topic : topics_) context_.gateway->remove_producer(topic, *this);
    if (unsent_.empty()) Finish(status);
  }

  GrpcContext& context_;
  /// If this is an error, the stream ends at once.
  Result<Caller> caller_ = Error{};
  /// It names the user too, once that is known.
  std::string client_id_;
  const ClientInfo client_;
  const std::uint64_t member_key_ = next_member_key();
  const TimeMs opened_ = context_.host.steady_ms();
  TimeMs announced_ = opened_;
  /// Until gRPC has done with it.
  std::shared_ptr<TelemetryStream> self_;
  std::shared_ptr<void> memory_;
  std::optional<decltype(GrpcContext::streams)::iterator> listed_;
  std::set<std::string> topics_;
  std::optional<GroupMembership> membership_;

  v2::TelemetryCommand received_;
  v2::TelemetryCommand settings_;
  Loop::Timer repeat_;
  Loop::Timer retry_;
  Loop::Timer login_check_;
  std::deque<v2::TelemetryCommand> unsent_;
  std::size_t unsent_bytes_ = 0;
  std::optional<grpc::Status> ending_;
};

namespace {

/// A client may have none: after a restart, some work on for minutes before they open another.
void for_each_stream(GrpcContext& context, const std::string& client_id,
                     std::function<void(TelemetryStream&)> task) {
  context.loop.post([&context, client_id, task = std::move(task)] {
    const auto [first, last] = context.streams.equal_range(client_id);
    for (auto stream = first; stream != last; ++stream) task(*stream->second);
  });
}

}  // namespace

grpc::ServerBidiReactor<v2::TelemetryCommand, v2::TelemetryCommand>* telemetry(
    GrpcContext& context, const grpc::CallbackServerContext& call_context) {
  const auto stream = std::make_shared<TelemetryStream>(context, call_context);
  stream->start(call_context);
  return stream.get();
}

void heartbeat(const Call& call, const Caller& caller, const v2::HeartbeatRequest& /*request*/,
               v2::HeartbeatResponse& /*response*/) {
  for_each_stream(call.context, caller.client_id, &TelemetryStream::renew_membership);
  call.context.loop.post(
      [&context = call.context, id = caller.client_id] { context.streamless.heard_from(id); });
  call.finish(call.gateway().heartbeat(caller));
}

void notify_termination(const Call& call, const Caller& caller,
                        const v2::NotifyClientTerminationRequest& /*request*/,
                        v2::NotifyClientTerminationResponse& /*response*/) {
  for_each_stream(call.context, caller.client_id, &TelemetryStream::leave_lite_topics);
  call.context.loop.post(
      [&context = call.context, id = caller.client_id] { context.streamless.forget(id); });
  call.finish(call.gateway().client_left(caller));
}

void unsubscribe_lite(GrpcContext& context, const std::string& client_id, std::string_view name) {
  for_each_stream(context, client_id, [name = to_utf8(name)](TelemetryStream& stream) {
    stream.unsubscribe_lite(name);
  });
}

void note_transaction(const Call& call, const SendPermit& permit) {
  for_each_stream(call.context, permit.caller().client_id,
                  [topic = permit.topic()](TelemetryStream& stream) { stream.add_topic(topic); });
}

void repeat_settings_soon(const Call& call, const Caller& caller) {
  for_each_stream(call.context, caller.client_id, &TelemetryStream::repeat_settings_soon);
}

}  // namespace keel::rpc
