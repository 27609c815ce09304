#include "gateway/receive_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace keel::gateway {
namespace {

/// How long a receive waits at one of several broker groups before it tries the next.
constexpr TimeMs longest_turn_ms = 500;

TimeMs steady_ms() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

using Masters = std::vector<std::shared_ptr<Master>>;

Result<Masters> choose_masters(const RouteQueues& route, const ReceivePlan& plan,
                               const std::string& topic) {
  const auto named = std::ranges::find(route, plan.broker, &BrokerQueues::broker);
  const std::size_t count = plan.asks_only_there && named != route.end() ? 1 : route.size();
  Masters masters;
  const BrokerQueues* leaderless = nullptr;
  for (std::size_t step = 0; step < count; ++step) {
    const BrokerQueues& part = route[(named - route.begin() + step) % route.size()];
    if (part.readable == 0) continue;
    if (part.master) {
      masters.push_back(*part.master);
    } else {
      leaderless = &part;
    }
  }
  if (!masters.empty()) return masters;
  if (leaderless != nullptr) return leaderless->master.error();
  return Error{Cause::forbidden,
               fmt::format("topic \"{}\" may not be read. Give it read permission.", topic)};
}

/// One receive. It asks one master at a time, so each step follows the last, on whichever thread
/// that ended, and waiting costs no thread.
class Search : public std::enable_shared_from_this<Search> {
 public:
  Search(Masters masters, ReceiveRequest request, TimeMs wait_ms, std::stop_token stop,
         Done<Result<Deliveries>> done)
      : masters_(std::move(masters)),
        request_(std::move(request)),
        stop_(std::move(stop)),
        done_(std::move(done)),
        wait_left_ms_(wait_ms) {}

  /// Of several masters, each is asked once before any is waited at.
  void ask_next() {
    TimeMs wait_ms = wait_left_ms_;
    if (masters_.size() > 1) wait_ms = unvisited_ > 0 ? 0 : std::min(wait_ms, longest_turn_ms);
    if (unvisited_ > 0) --unvisited_;
    wait_left_ms_ -= wait_ms;
    const std::shared_ptr<Master> master = masters_.front();  // The answer may erase it.
    master->receive(request_, wait_ms, stop_,
                    std::bind_front(&Search::on_answer, shared_from_this()));
  }

 private:
  void on_answer(Result<std::vector<Delivery>> answer) {
    if (answer && !answer->empty())
      return done_(Deliveries{masters_.front()->origin(), std::move(*answer)});
    if (answer) {
      std::ranges::rotate(masters_, masters_.begin() + 1);
    } else {
      masters_.erase(masters_.begin());
    }
    if (masters_.empty()) return done_(answer.error());
    wait_left_ms_ = std::min(wait_left_ms_, end_ms_ - steady_ms());
    wait_left_ms_ > 0 && !stop_.stop_requested() ? ask_next() : done_(Deliveries{});
  }

  /// The first is the one that is being asked.
  Masters masters_;
  const ReceiveRequest request_;
  const std::stop_token stop_;
  const Done<Result<Deliveries>> done_;
  std::size_t unvisited_ = masters_.size();
  /// Counted down by each turn as well as by the clock, in case a master does not wait.
  TimeMs wait_left_ms_;
  const TimeMs end_ms_ = steady_ms() + wait_left_ms_;
};

}  // namespace

void search_masters(const RouteQueues& route, ReceiveRequest request, const ReceivePlan& plan,
                    std::stop_token stop, Done<Result<Deliveries>> done) {
  Result<Masters> masters = choose_masters(route, plan, request.permit.topic());
  if (!masters) return done(masters.error());
  std::make_shared<Search>(std::move(*masters), std::move(request), plan.wait_ms, std::move(stop),
                           std::move(done))
      ->ask_next();
}

}  // namespace keel::gateway
