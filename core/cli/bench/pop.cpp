#include <deque>
#include <utility>

#include "cli/bench/workloads.hpp"
#include "remoting/leases.hpp"

namespace keel::cli {
namespace {

using remoting::requests::Pop;

/// Any lane may pop or acknowledge. A message counts once it has been acknowledged.
class PopWorkload final : public Workload {
 public:
  PopWorkload(BenchOptions options, const BenchTarget& target)
      : options_(std::move(options)), broker_(target.broker_name), popped_queue_(lanes()) {
    for (int queue = 0; queue < options_.queues; ++queue) ready_queues_.push_back(queue);
  }

  int lanes() const override { return options_.connections * options_.in_flight; }

  bool write_request(int lane, std::string& out) override {
    if (!leases_.empty()) {
      const remoting::LeasedMessage message{options_.group, options_.topic, broker_,
                                            leases_.front()};
      append_request(out, lane, message.ack());
      leases_.pop_front();
      return true;
    }
    if (ready_queues_.empty() || (options_.count != 0 && popped_ >= options_.count)) return false;
    popped_queue_[lane] = ready_queues_.front();
    append_request(out, lane,
                   Pop{.queue = {options_.topic, ready_queues_.front()},
                       .group = options_.group,
                       .max_messages = 32,
                       .invisible_ms = 60'000,
                       .born_time = now_ms(),
                       .start = Pop::from_first,
                       .filter = "*"});
    ready_queues_.pop_front();
    return true;
  }

  Result<Outcome> read_reply(int lane, const remoting::Command& reply) override {
    const std::optional<int> queue = std::exchange(popped_queue_[lane], std::nullopt);
    if (!queue)
      return remoting::read_acked(reply) ? Outcome{.messages = 1} : Outcome{.refused = true};

    Outcome outcome;
    const Status read =
        remoting::read_popped(reply, [&](const Message& message, const Lease& lease) {
          outcome.body_bytes += message.body.size();
          leases_.push_back(lease);
          ++popped_;
        });
    if (!read) return read.error();
    if (!reply.body.empty()) ready_queues_.push_back(*queue);
    return outcome;
  }

 private:
  BenchOptions options_;
  std::string broker_;
  /// By lane; nothing while it acknowledges.
  std::vector<std::optional<int>> popped_queue_;
  std::deque<int> ready_queues_;
  std::deque<Lease> leases_;
  std::uint64_t popped_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_pop_workload(const BenchOptions& options,
                                            const BenchTarget& target) {
  return std::make_unique<PopWorkload>(options, target);
}

}  // namespace keel::cli
