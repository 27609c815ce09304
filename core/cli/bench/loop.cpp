#include "cli/bench/loop.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "client/socket.hpp"

namespace keel::cli {
namespace {

using Clock = std::chrono::steady_clock;

class Loop {
 public:
  Loop(Workload& workload, const BenchTarget& target)
      : workload_(workload), target_(target), sent_at_(workload.lanes()) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    for (const Link& link : links_) link.socket->close();
  }

  Status connect(int count) {
    links_.resize(count);
    for (Link& link : links_) open(link);
    const auto is_connected = [](const Link& link) { return link.socket->is_connected(); };
    while (status_ && !std::ranges::all_of(links_, is_connected)) {
      if (events_.run_one(bench_timeout)) continue;
      return Error{Cause::unavailable, fmt::format("cannot connect to {} within {} s",
                                                   target_.address, bench_timeout.count())};
    }
    return status_;
  }

  Result<Measurement> run(std::chrono::duration<double> limit, std::uint64_t count) {
    const Clock::time_point now = Clock::now();
    const Clock::time_point start = workload_.next_due().value_or(now);
    deadline_ = start + std::chrono::duration_cast<Clock::duration>(limit);
    for (int lane = 0; lane < workload_.lanes(); ++lane) start_request(lane, now);
    const auto goes_on = [&] {
      if (!workload_.next_due()) return in_flight_ > 0;
      return Clock::now() < deadline_ && (count == 0 || measurement_.messages < count);
    };
    while (status_ && goes_on()) turn();
    if (!status_) return status_.error();
    measurement_.elapsed = Clock::now() - start;
    return measurement_;
  }

 private:
  /// Workloads write whole frames and number them, so they use a socket without a Channel.
  struct Link {
    std::shared_ptr<client::FrameSocket> socket;
    std::string output;

    void flush() {
      if (!output.empty() && socket->is_writable()) socket->write(output);
    }
  };

  // The replies of one read share one reading of the clock, and their successors one write.
  void open(Link& link) {
    link.socket =
        client::FrameSocket::open(events_, {target_.address},
                                  {.on_writable = [&link] { link.flush(); },
                                   .on_input = [this] { received_at_ = Clock::now(); },
                                   .on_frame =
                                       [this](const remoting::Command& frame) {
                                         if (status_ && frame.is_reply())
                                           status_ = finish_request(frame, received_at_);
                                       },
                                   .on_failure = [this](const Error& error) { status_ = error; }});
  }

  void turn() {
    for (Link* link : unflushed_) link->flush();
    unflushed_.clear();
    const auto due = idle_.empty() ? std::nullopt : workload_.next_due();
    if (due && !std::exchange(has_timer_, true)) {
      events_.after(*due - Clock::now(), [this] { has_timer_ = false; });
    }
    if (!events_.run_one(bench_timeout)) {
      status_ = Error{Cause::unavailable,
                      fmt::format("{} left {} requests unanswered for {} s", target_.address,
                                  in_flight_, bench_timeout.count())};
    }
    wake_idle_lanes();
  }

  void start_request(int lane, Clock::time_point now) {
    Link& link = links_[lane % links_.size()];
    const bool had_output = !link.output.empty();
    if (now >= deadline_ || !workload_.write_request(lane, link.output))
      return idle_.push_back(lane);
    if (!had_output) unflushed_.push_back(&link);
    sent_at_[lane] = now;
    ++in_flight_;
  }

  void wake_idle_lanes() {
    for (int before = -1; !idle_.empty() && std::exchange(before, in_flight_) != in_flight_;) {
      const int lane = idle_.back();
      idle_.pop_back();
      start_request(lane, Clock::now());
    }
  }

  Status finish_request(const remoting::Command& reply, Clock::time_point now) {
    const int lane = reply.opaque < first_bench_opaque ? -1 : reply.opaque - first_bench_opaque;
    const bool is_lane = lane >= 0 && std::cmp_less(lane, sent_at_.size());
    const auto sent_at = is_lane ? std::exchange(sent_at_[lane], std::nullopt) : std::nullopt;
    if (!sent_at) {
      return Error{Cause::internal, fmt::format("{} answered request {}, which is not in flight",
                                                target_.address, reply.opaque)};
    }
    --in_flight_;

    const auto outcome = workload_.read_reply(lane, reply);
    if (!outcome) return outcome.error();
    if (outcome->refused) {
      Measurement::Refusals& refusals = measurement_.refusals_by_code[reply.code];
      if (refusals.count++ == 0) refusals.first_remark = reply.remark;
    } else {
      measurement_.messages += outcome->messages;
      measurement_.body_bytes += outcome->body_bytes;
      for (const Clock::time_point origin : outcome->origins.value_or(std::span{&*sent_at, 1}))
        measurement_.latency.record(now - origin);
    }
    start_request(lane, now);
    return {};
  }

  Workload& workload_;
  const BenchTarget& target_;
  client::EventLoop events_;
  std::vector<Link> links_;
  std::vector<Link*> unflushed_;
  std::vector<std::optional<Clock::time_point>> sent_at_;  // By lane.
  std::vector<int> idle_;
  int in_flight_ = 0;
  Clock::time_point deadline_;
  Measurement measurement_;
  Clock::time_point received_at_;
  bool has_timer_ = false;
  Status status_;
};

}  // namespace

Result<Measurement> measure(Workload& workload, const BenchTarget& target,
                            const BenchOptions& options) {
  Loop loop{workload, target};
  if (const Status status = loop.connect(options.connections); !status) return status.error();
  return loop.run(std::chrono::duration<double>{options.seconds}, options.count);
}

}  // namespace keel::cli
