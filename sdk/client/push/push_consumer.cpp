#include <condition_variable>
#include <keel/client/push_consumer.hpp>
#include <keel/names.hpp>
#include <thread>

#include "client/push/listener_pool.hpp"
#include "client/push/membership.hpp"
#include "client/push/queue_ownership.hpp"
#include "client/queue_json.hpp"

namespace keel::client {
namespace {

constexpr Duration rebalance_period{20'000};
/// While something is missing: a broker, a topic, or an answer.
constexpr Duration unsettled_rebalance_period{1'000};
constexpr Duration pause_before_rejoining{100};

Status check_options(const PushConsumerOptions& options, const Listener& listener) {
  if (!listener || options.subscriptions.empty()) {
    return Error{Cause::invalid_argument,
                 "a push consumer needs a listener and at least one subscription"};
  }
  if (options.broadcasting == options.offsets_file.empty()) {
    return Error{Cause::invalid_argument,
                 "a broadcasting consumer keeps its offsets in a file, and no other does. Set both "
                 "broadcasting and offsets_file, or neither."};
  }
  for (const auto& [topic, filter] : options.subscriptions) {
    if (Status valid = all_of({check_name("topic", topic), check_filter(filter)}); !valid) {
      return valid;
    }
  }
  const FlowControl& flow = options.flow;
  constexpr std::int64_t hour_ms = 3'600'000;
  return all_of(
      {check_name("group", options.group), check_range("min_threads", flow.min_threads, 1, 1'000),
       check_range("max_threads", flow.max_threads, flow.min_threads, 1'000),
       check_range("pull_batch", flow.pull_batch, 1, 1'024),
       check_range("consume_batch", flow.consume_batch, 1, flow.pull_batch),
       check_range("max_cached_messages", flow.max_cached_messages, 1, 65'535),
       check_range("max_cached_bytes", static_cast<std::int64_t>(flow.max_cached_bytes), 1,
                   1 << 30),
       check_range("max_offset_span", flow.max_offset_span, 1, 65'535),
       check_range("pull_interval, in ms,", flow.pull_interval.count(), 0, hour_ms),
       check_range("commit_interval, in ms,", flow.commit_interval.count(), 1, hour_ms),
       check_range("retry_pause, in ms,", options.retry_pause.count(), 0, hour_ms),
       check_range("handover_timeout, in ms,", options.handover_timeout.count(), 0, hour_ms),
       check_range("max_retries", options.max_retries.value_or(0), 0, 1'000'000'000)});
}

FiltersByTopic filters_of(const PushConsumerOptions& options) {
  FiltersByTopic filters;
  for (const auto& [topic, filter] : options.subscriptions) filters.emplace(topic, filter);
  if (!options.broadcasting) filters.emplace(retry_topic(options.group), Filter{});
  return filters;
}

/// It is a list for C++ clients, but Apache's brokers go by the language of the operator's tool.
QueueOffsets read_reset(std::string_view body) {
  QueueOffsets offsets;
  const Result<JsonDocument> document = JsonDocument::parse(body);
  if (!document) return offsets;
  const auto add = [&](JsonValue queue, JsonValue offset) {
    if (const auto next = offset.as<QueueOffset>()) offsets[queue_from_json(queue)] = *next;
  };
  const JsonValue table = (*document)["offsetTable"];
  for (const JsonValue entry : table.items()) add(entry, entry["offset"]);
  for (const auto& [queue, offset] : table.members()) add(queue, offset);
  return offsets;
}

}  // namespace

struct PushConsumer::Parts {
  Parts(PushConsumerOptions given, Listener listener, std::unique_ptr<OffsetStore> file)
      : options(std::move(given)),
        offsets(file ? std::move(file) : OffsetStore::on_brokers(reader)),
        listeners(session, routes, prefetcher, options, std::move(listener)) {}

  ~Parts() {
    if (const Status stopped = stop(); !stopped) session.report(stopped.error());
  }

  Status start() {
    // One broker that is down must not keep a consumer from the others.
    Status renewed = membership.renew();

    for (const auto& [topic, filter] : options.subscriptions) {
      const RoutePtr route = membership.route(topic);
      if (route) ownership.note_initial(*route);
      if (!route && !renewed) return renewed;
    }
    if (Status valid = membership.check_filters(); !valid) return valid;
    const Result<bool> is_whole = share_out();
    if (!is_whole && is_whole.error().cause != Cause::unavailable) return is_whole.error();
    ownership.maintain();

    listeners.start();
    maintenance_thread =
        std::jthread{[this](const std::stop_token& stop) { run_maintenance(stop); }};
    return {};
  }

  /// False if some topic's share is not known yet.
  Result<bool> share_out() {
    Status outcome;
    bool is_whole = true;
    for (const auto& [topic, parsed_filter] : filters) {
      const RoutePtr route = membership.route(topic);
      const auto share = route ? membership.share_of(*route) : std::optional{std::set<Queue>{}};
      if (share && share->has_value()) ownership.want(topic, **share);
      if (!share) outcome = share.error();
      is_whole = is_whole && route && share && share->has_value();
    }
    return outcome ? Result<bool>{is_whole} : outcome.error();
  }

  Clock::time_point rebalance() {
    Status renewed = membership.renew();
    const Result<bool> is_whole = share_out();
    if (!renewed) session.report(renewed.error());
    if (!is_whole) session.report(is_whole.error());
    const bool is_settled = renewed && is_whole && *is_whole;
    return Clock::now() + (is_settled ? rebalance_period : unsettled_rebalance_period);
  }

  void run_maintenance(const std::stop_token& stop) {
    Clock::time_point next_rebalance = Clock::now();
    while (!stop.stop_requested()) {
      const Clock::time_point due = std::min(next_rebalance, ownership.maintain());
      std::unique_lock lock{mutex};
      rebalance_requested.wait_until(lock, stop, due, [this] { return must_rebalance; });
      const bool is_due = std::exchange(must_rebalance, false) || Clock::now() >= next_rebalance;
      lock.unlock();
      if (is_due && !stop.stop_requested()) next_rebalance = rebalance();
    }
  }

  void rebalance_soon() {
    const std::scoped_lock lock{mutex};
    must_rebalance = true;
    rebalance_requested.notify_one();
  }

  /// Not at once, or a server that closes every connection would keep the consumer spinning.
  void rejoin_soon() {
    session.loop().after(pause_before_rejoining, [this] { rebalance_soon(); });
  }

  void serve(const Command& request, std::string& out) {
    if (request.request_code() == RequestCode::members_changed) {
      rebalance_soon();
    } else if (request.request_code() == RequestCode::reset_client_offset) {
      for (const auto& [queue, next] : read_reset(request.body)) prefetcher.reset(queue, next);
    } else if (request.request_code() == RequestCode::consumer_running_info) {
      FrameWriter reply{out, reply_header(request)};
      remoting::JsonWriter json{reply.body()};
      membership.describe(json, prefetcher.progress());
      reply.finish();
    }
  }

  Status stop() {
    if (listeners.is_own_thread()) {
      return Error{Cause::invalid_argument,
                   "a listener cannot stop its own consumer. Have another thread do it."};
    }
    const std::scoped_lock lock{stop_mutex};
    if (prefetcher.is_shut()) return {};
    prefetcher.shut();
    listeners.join();  // Meanwhile the maintenance thread goes on renewing the locks.
    maintenance_thread = {};
    Status committed = ownership.release_all();
    membership.leave();
    session.close();
    return committed;
  }

  const PushConsumerOptions options;
  const FiltersByTopic filters = filters_of(options);
  Session session{options.connection,
                  {.on_request = [this](const std::string& /*address*/, const Command& request,
                                        std::string& out) { serve(request, out); },
                   .on_disconnect = [this] { rejoin_soon(); }}};
  Routes routes{session};
  QueueReader reader{session, routes, options.group};
  const std::unique_ptr<OffsetStore> offsets;
  Prefetcher prefetcher{session, reader, options, filters};
  ListenerPool listeners;
  GroupMembership membership{session, routes, options, filters};
  QueueOwnership ownership{session, routes, reader, prefetcher, *offsets, options};

  std::mutex stop_mutex;
  std::mutex mutex;
  std::condition_variable_any rebalance_requested;
  bool must_rebalance = false;
  std::jthread maintenance_thread;
};

Result<PushConsumer> PushConsumer::start(PushConsumerOptions options, Listener listener) {
  Result<Connection> connection = complete(std::move(options.connection));
  if (!connection) return connection.error();
  options.connection = std::move(*connection);
  if (const Status valid = check_options(options, listener); !valid) return valid.error();

  Result<std::unique_ptr<OffsetStore>> file = options.broadcasting
                                                  ? OffsetStore::in_file(options.offsets_file)
                                                  : std::unique_ptr<OffsetStore>{};
  if (!file) return file.error();
  auto parts = std::make_unique<Parts>(std::move(options), std::move(listener), std::move(*file));
  if (const Status started = parts->start(); !started) return started.error();
  return PushConsumer{std::move(parts)};
}

PushConsumer::PushConsumer(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
PushConsumer::PushConsumer(PushConsumer&&) noexcept = default;
PushConsumer& PushConsumer::operator=(PushConsumer&&) noexcept = default;
PushConsumer::~PushConsumer() = default;

Status PushConsumer::stop() { return parts_->stop(); }

const std::string& PushConsumer::client_id() const { return parts_->session.client_id(); }

std::vector<QueueProgress> PushConsumer::progress() const { return parts_->prefetcher.progress(); }

}  // namespace keel::client
