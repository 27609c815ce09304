#include <deque>
#include <memory>
#include <set>

#include "calls/calls.hpp"
#include "fields.hpp"
#include "outbound.hpp"

namespace keel::rpc {

/// One client's Telemetry stream, and its session with the broker: a producer can be asked about a
/// transaction only while it has one.
///
/// Threading: gRPC's reactions and the broker's notices only post. All else is on the loop's
/// thread.
class TelemetryStream final
    : public grpc::ServerBidiReactor<v2::TelemetryCommand, v2::TelemetryCommand>,
      public ClientLink,
      public std::enable_shared_from_this<TelemetryStream> {
 public:
  TelemetryStream(Site& site, std::string client_id, bool is_node_client)
      : site_(site), client_id_(std::move(client_id)), is_node_client_(is_node_client) {}

  void start() {
    self_ = shared_from_this();
    on_loop([this] {
      listed_ = site_.streams.emplace(client_id_, this);
      session_ = site_.broker.membership.open_session(shared_from_this());
      if (const Verdict known = check_client_id(client_id_); !known) return refuse(known);
      StartRead(&received_);
    });
  }

  void add_topic(const std::string& topic) {
    // A refusal means that the session is full, and other producers are asked instead.
    if (site_.broker.membership.join_producer_group(session_, topic)) topics_.insert(topic);
  }

  void renew() {
    for (const std::string& topic : topics_) add_topic(topic);
  }

  void repeat_settings_soon() {
    if (site_.host.now_ms() - opened_ > newness_ms) return;
    repeat_ = site_.loop.after(repeat_delay, [this] {
      if (settings_.has_settings()) write(settings_);
    });
  }

  void OnReadDone(bool ok) override {
    on_loop([this, ok] { ok ? handle_received() : end(grpc::Status::OK); });
  }
  void OnWriteDone(bool ok) override {
    site_.loop.post([self = shared_from_this(), ok] { self->written(ok); });
  }
  void OnCancel() override {
    on_loop([this] { end(grpc::Status::CANCELLED); });
  }
  void OnDone() override { const std::shared_ptr<TelemetryStream> last = std::move(self_); }

  void check_transaction(const Message& half) override {
    on_loop([this, message = KeptMessage{half}]() mutable {
      v2::TelemetryCommand command;
      auto& recover = *command.mutable_recover_orphaned_transaction_command();
      recover.set_transaction_id(
          transaction_id(message.numbers().offset, message.numbers().position));
      std::move(message).move_into(*recover.mutable_message(), site_.store_host);
      write(std::move(command));
    });
  }

  // The session joins no consumer group and gives no client id, so these never come.
  void rebalance(std::string_view /*group*/) override {}
  void reset_offsets(std::string_view /*group*/, std::string_view /*topic*/,
                     const OffsetsByQueue& /*offsets*/) override {}
  void reply(const Message& /*message*/) override {}

 private:
  static constexpr TimeMs newness_ms = 20'000;
  static constexpr std::chrono::milliseconds repeat_delay{200};
  static constexpr std::size_t max_unsent_bytes = std::size_t{4} << 20;

  /// Dropped once the stream is ending.
  void on_loop(Loop::Task task) {
    site_.loop.post([self = shared_from_this(), task = std::move(task)] {
      if (!self->ending_) task();
    });
  }

  void handle_received() {
    if (received_.has_settings()) {
      v2::Settings& settings = *received_.mutable_settings();
      if (const Verdict valid = complete_settings(site_, is_node_client_, settings); !valid) {
        return refuse(valid);
      }
      for (const v2::Resource& topic : settings.publishing().topics()) add_topic(topic.name());
      Verdict{}.write_to(received_.mutable_status());
      settings_ = received_;
      write(settings_);
    }
    StartRead(&received_);
  }

  void refuse(const Verdict& verdict) {
    site_.host.warn(fmt::format("refusing client \"{:.200}\": {}", client_id_, verdict.message));
    v2::TelemetryCommand command;
    verdict.write_to(command.mutable_status());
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
    site_.streams.erase(listed_);
    site_.broker.membership.close_session(session_);
    if (unsent_.empty()) Finish(status);
  }

  Site& site_;
  const std::string client_id_;
  const bool is_node_client_;
  const TimeMs opened_ = site_.host.now_ms();
  /// Until gRPC has done with it.
  std::shared_ptr<TelemetryStream> self_;
  decltype(Site::streams)::iterator listed_;
  SessionId session_ = 0;
  std::set<std::string> topics_;

  v2::TelemetryCommand received_;
  v2::TelemetryCommand settings_;
  Loop::Timer repeat_;
  std::deque<v2::TelemetryCommand> unsent_;
  std::size_t unsent_bytes_ = 0;
  std::optional<grpc::Status> ending_;
};

namespace {

/// A client may have none: after a restart, some work on for minutes before they open another.
void for_each_stream(const Caller& caller, std::function<void(TelemetryStream&)> task) {
  caller.site.loop.post([caller, task = std::move(task)] {
    const auto [first, last] = caller.site.streams.equal_range(caller.client_id);
    for (auto stream = first; stream != last; ++stream) task(*stream->second);
  });
}

}  // namespace

grpc::ServerBidiReactor<v2::TelemetryCommand, v2::TelemetryCommand>* telemetry(
    Site& site, const grpc::CallbackServerContext& context) {
  const std::string language = header(context, "x-mq-language");
  const auto stream = std::make_shared<TelemetryStream>(
      site, client_id_of(context), language == "HTTP" || language == "NODE_JS");
  stream->start();
  return stream.get();
}

Verdict heartbeat(const Caller& caller, const v2::HeartbeatRequest& /*request*/,
                  v2::HeartbeatResponse& /*response*/) {
  caller.site.renewals.heard_from(caller.client_id);
  for_each_stream(caller, &TelemetryStream::renew);
  return {};
}

Verdict notify_termination(const Caller& caller,
                           const v2::NotifyClientTerminationRequest& /*request*/,
                           v2::NotifyClientTerminationResponse& /*response*/) {
  caller.site.renewals.client_left(caller.client_id);
  return {};
}

void note_transaction(const Caller& caller, const std::string& topic) {
  for_each_stream(caller, [topic](TelemetryStream& stream) { stream.add_topic(topic); });
}

void repeat_settings_soon(const Caller& caller) {
  for_each_stream(caller, &TelemetryStream::repeat_settings_soon);
}

}  // namespace keel::rpc
