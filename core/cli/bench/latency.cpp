#include <keel/bytes.hpp>
#include <keel/message.hpp>

#include "cli/bench/workloads.hpp"
#include "remoting/replies.hpp"
#include "remoting/requests/consuming.hpp"

namespace keel::cli {
namespace {

using remoting::requests::Pull;
using remoting::requests::QueueBound;

/// The first lanes are long polls, one for each queue, and the rest send. A body ends in the time
/// at which its send was due, so a broker that holds sends up is charged for that too.
class LatencyWorkload final : public Workload {
 public:
  LatencyWorkload(const BenchOptions& options, const BenchTarget& target)
      : options_(options), sender_(make_send_workload(options, target)), next_(options.queues) {}

  int lanes() const override { return options_.queues + sender_->lanes(); }

  std::optional<Clock::time_point> next_due() const override {
    return start_ + (Clock::duration{std::chrono::seconds{1}} * sent_ / options_.rate);
  }

  bool write_request(int lane, std::string& out) override {
    if (lane < options_.queues) {
      write_poll(lane, out);
      return true;
    }
    const Clock::time_point due = next_due().value_or(start_);
    if (due > Clock::now() || !sender_->write_request(lane, out)) return false;
    store_big_endian<Clock::rep>(&out[out.size() - sizeof(Clock::rep)],
                                 due.time_since_epoch().count());
    ++sent_;
    return true;
  }

  Result<Outcome> read_reply(int lane, const remoting::Command& reply) override {
    Outcome outcome{.origins = std::span<const Clock::time_point>{}};
    if (lane >= options_.queues) {
      outcome.refused = reply.response_code() != remoting::ResponseCode::success;
      return outcome;
    }
    if (!next_[lane]) {
      const auto end = remoting::read_reply<remoting::requests::OffsetReply>(reply);
      if (!end) return end.error();
      next_[lane] = end->offset;
      return outcome;
    }
    const auto pulled = remoting::read_reply_fields<Pull::Reply>(reply);
    if (!pulled) return remoting::unreadable_reply(reply.remark);
    next_[lane] = pulled->next;

    origins_.clear();
    for (std::string_view rest = reply.body; const auto message = next_record(rest);) {
      if (message->body.size() != options_.body_size) continue;  // It is somebody else's.
      const char* const stamp = message->body.end() - sizeof(Clock::rep);
      origins_.emplace_back(Clock::duration{load_big_endian<Clock::rep>(stamp)});
    }
    return Outcome{origins_.size(), origins_.size() * options_.body_size, false, origins_};
  }

 private:
  /// The first request asks where the queue ends. The others commit and wait, as Java's do.
  void write_poll(int queue, std::string& out) const {
    const std::optional<QueueOffset> next = next_[queue];
    if (!next) return append_request(out, queue, QueueBound{.queue = {options_.topic, queue}});
    append_request(out, queue,
                   Pull{.flags = Pull::commits | Pull::may_hold | Pull::has_own_filter,
                        .queue = {options_.topic, queue},
                        .group = options_.group,
                        .offset = *next,
                        .max_messages = 32,
                        .commit_offset = *next,
                        .hold_ms = 15'000,
                        .filter = "*"});
  }

  BenchOptions options_;
  std::unique_ptr<Workload> sender_;
  std::vector<std::optional<QueueOffset>> next_;
  std::vector<Clock::time_point> origins_;
  /// After the connections are open and the polls are waiting.
  const Clock::time_point start_ = Clock::now() + std::chrono::milliseconds{100};
  std::int64_t sent_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_latency_workload(const BenchOptions& options,
                                                const BenchTarget& target) {
  return std::make_unique<LatencyWorkload>(options, target);
}

}  // namespace keel::cli
