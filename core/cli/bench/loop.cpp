#include "cli/bench/loop.hpp"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <optional>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include <sys/prctl.h>
#include "remoting/connection.hpp"

namespace keel::cli {
namespace {

using Clock = std::chrono::steady_clock;

Error epoll_failure() {
  return {Cause::io,
          fmt::format("cannot watch the connections: {}", std::system_category().message(errno))};
}

class Loop {
 public:
  Loop(Workload& workload, const BenchTarget& target)
      : workload_(workload), target_(target), sent_at_(workload.lanes()) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { close(epoll_); }

  Status connect(int count) {
    if (epoll_ < 0) return epoll_failure();
    links_.resize(count);
    for (Link& link : links_) {
      auto opened = remoting::Connection::open(target_.address, bench_timeout);
      if (!opened) return opened.error();
      link.connection = std::move(*opened);
      if (Status status = watch(link, EPOLL_CTL_ADD); !status) return status;
    }
    return {};
  }

  Result<Measurement> run(std::chrono::duration<double> limit) {
    prctl(PR_SET_TIMERSLACK, 1);  // Or each paced send would be 50 us late.
    const Clock::time_point start = Clock::now();
    deadline_ = start + std::chrono::duration_cast<Clock::duration>(limit);
    for (int lane = 0; lane < workload_.lanes(); ++lane) start_request(lane, start);
    while (workload_.next_due() ? Clock::now() < deadline_ : in_flight_ > 0) {
      if (const Status status = turn(); !status) return status.error();
    }
    measurement_.elapsed = Clock::now() - start;
    return measurement_;
  }

 private:
  struct Link {
    std::unique_ptr<remoting::Connection> connection;
    bool awaits_room = false;
  };

  Status watch(Link& link, int operation) const {
    epoll_event event{.events = link.awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN,
                      .data = {.ptr = &link}};
    if (epoll_ctl(epoll_, operation, link.connection->descriptor(), &event) == 0) return {};
    return epoll_failure();
  }

  Status turn() {
    for (Link& link : links_) {
      if (Status status = link.connection->has_output() ? flush(link) : Status{}; !status)
        return status;
    }
    const auto due = idle_.empty() ? std::nullopt : workload_.next_due();
    const std::chrono::nanoseconds wait =
        due ? std::max(*due - Clock::now(), Clock::duration{}) : bench_timeout;
    const timespec timeout{wait.count() / std::nano::den, wait.count() % std::nano::den};
    std::array<epoll_event, 64> events{};
    const int ready = epoll_pwait2(epoll_, events.data(), events.size(), &timeout, nullptr);
    if (ready < 0) return errno == EINTR ? Status{} : epoll_failure();
    if (ready == 0 && !due) {
      return Error{Cause::unavailable,
                   fmt::format("{} left {} requests unanswered for {} s", target_.address,
                               in_flight_, bench_timeout.count())};
    }
    for (const epoll_event& event : std::span{events}.first(ready)) {
      Link& link = *static_cast<Link*>(event.data.ptr);
      if (event.events != EPOLLOUT) {
        if (Status status = read_replies(*link.connection); !status) return status;
      }
      if (Status status = flush(link); !status) return status;
    }
    wake_idle_lanes();
    return {};
  }

  // The replies of one read share one reading of the clock, and their successors one write.
  Status read_replies(remoting::Connection& connection) {
    if (Status status = connection.receive(); !status) return status;
    const Clock::time_point now = Clock::now();
    while (true) {
      const auto frame = connection.next();
      if (!frame) return frame.error();
      if (*frame == nullptr) return {};
      if (!(*frame)->is_reply()) continue;
      if (Status status = finish_request(**frame, now); !status) return status;
    }
  }

  Status flush(Link& link) const {
    if (Status status = link.connection->flush(); !status) return status;
    if (link.awaits_room == link.connection->has_output()) return {};
    link.awaits_room = link.connection->has_output();
    return watch(link, EPOLL_CTL_MOD);
  }

  void start_request(int lane, Clock::time_point now) {
    std::string& out = links_[lane % links_.size()].connection->output();
    if (now >= deadline_ || !workload_.write_request(lane, out)) return idle_.push_back(lane);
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
  std::vector<Link> links_;
  std::vector<std::optional<Clock::time_point>> sent_at_;  // By lane.
  std::vector<int> idle_;
  int in_flight_ = 0;
  Clock::time_point deadline_;
  Measurement measurement_;
  int epoll_ = epoll_create1(EPOLL_CLOEXEC);
};

}  // namespace

Result<Measurement> measure(Workload& workload, const BenchTarget& target,
                            const BenchOptions& options) {
  Loop loop{workload, target};
  if (const Status status = loop.connect(options.connections); !status) return status.error();
  return loop.run(std::chrono::duration<double>{options.seconds});
}

}  // namespace keel::cli
