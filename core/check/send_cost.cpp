#include "check/send_cost.hpp"

#include <algorithm>
#include <atomic>

#include "check/embedded_broker.hpp"
#include "check/plans.hpp"
#include "check/supervisor.hpp"

namespace keel::check {
namespace {

/// Sends one batch again and again, as a transport would, and waits for each answer.
class TimedSender {
 public:
  TimedSender(Producing& producing, std::size_t batch_size) : producing_(producing) {
    for (std::size_t i = 0; i < batch_size; ++i) {
      batch_.push_back(
          {.message = {.topic = checked_topic, .body = body_, .properties = properties},
           .continues_batch = i != 0,
           .caller = &caller_});
    }
  }

  /// In nanoseconds for each message.
  double time_a_block() {
    constexpr std::size_t block_messages = 256;
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t sent = 0; sent < block_messages; sent += batch_.size()) {
      is_answered_.store(false, std::memory_order_relaxed);
      producing_.send(batch_, [this](const std::vector<Result<Receipt>>& receipts) {
        if (!receipts.front()) outcome_ = receipts.front().error();
        is_answered_.store(true, std::memory_order_release);
      });
      while (!is_answered_.load(std::memory_order_acquire)) std::this_thread::yield();
    }
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    return time.count() / block_messages;
  }

  /// An error if any send was refused.
  const Status& outcome() const { return outcome_; }

 private:
  static constexpr std::string_view properties = "TAGS\1paid\2KEYS\1order-1\2region\1eu\2";

  Producing& producing_;
  const std::string body_ = std::string(100, 'x');
  const Caller caller_ = {};
  std::vector<Outgoing> batch_;
  std::atomic<bool> is_answered_ = false;
  Status outcome_;
};

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void print_difference(const EmbeddedBroker& broker, const broker::Interceptors::Chain& chain,
                      std::size_t batch_size) {
  const std::string what = fmt::format("in a broker, in batches of {}", batch_size);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  TimedSender sender{broker.producing(), batch_size};
  std::vector<double> plain;
  std::vector<double> added;
  // Short blocks with and without it take turns, so that both meet the same state of the machine.
  do {
    broker.components().interceptors.install({});
    plain.push_back(sender.time_a_block());
    broker.components().interceptors.install(chain);
    added.push_back(sender.time_a_block() - plain.back());
    if (!sender.outcome()) return print_result("skipped", what, sender.outcome().error().message);
  } while (added.size() < 400 && std::chrono::steady_clock::now() < deadline);
  print_result("cost", what,
               fmt::format("{:.0f} ns per message, on top of {:.0f} ns",
                           median_of(std::move(added)), median_of(std::move(plain))));
}

}  // namespace

void print_added_send_cost(const PluginUnderTest& interceptor) {
  using conformance::value_of;
  const node::Plan plan =
      plan_node({plan_shipped("storage.memory"), plan_shipped("replication.standalone")});
  node::Hosts hosts = silent_hosts();
  const auto storage = value_of(node::open_storage(plan, hosts));
  const auto replication = value_of(node::create<Replication>(plan.plugins.back(), hosts));
  const EmbeddedBroker broker{plan, hosts, *storage, *replication};

  const node::Plan own = plan_node({plan_subject(interceptor)});
  broker::PluginWatchdog watchdog;
  const broker::Interceptors::Chain chain = value_of(
      broker::Interceptors::create(node::host_all(own, KEEL_PLUGIN_INTERCEPTOR, hosts), watchdog));
  if (!chain.front()->covers(checked_topic)) {
    return print_result("skipped", "in a broker",
                        fmt::format("its setting topics leaves out \"{}\"", checked_topic));
  }
  for (const std::size_t batch_size : {1, 64}) print_difference(broker, chain, batch_size);
}

}  // namespace keel::check
