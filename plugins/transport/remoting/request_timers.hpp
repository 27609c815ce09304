#pragma once

#include <keel/services/metering.hpp>
#include <map>
#include <tuple>

#include "remoting/header.hpp"

namespace keel::remoting {

/// Times the requests of producers and consumers, and the creating of topics and groups, under the
/// names that RocketMQ's metrics have for them.
///
/// Threading: one worker's thread.
class RequestTimers {
 public:
  /// `metering` is null on a node with no storage.
  explicit RequestTimers(Metering* metering) : metering_(metering) {}

  /// Requests that arrived together and are answered alike share one reading of the clock.
  void add(const Header& request, ResponseCode response, bool is_long_poll) {
    const Kind kind{request.request_code(), response, is_long_poll};
    if (kind != kind_ || request.received_at != received_at_) flush();
    kind_ = kind;
    received_at_ = request.received_at;
    ++count_;
  }

  /// Call it before the answers are written.
  void flush();

 private:
  using Kind = std::tuple<RequestCode, ResponseCode, bool>;

  Metering* metering_;
  std::map<Kind, RequestTimer*> timers_;

  /// The requests that have been answered and not yet counted.
  Kind kind_;
  std::chrono::steady_clock::time_point received_at_;
  std::uint32_t count_ = 0;
};

}  // namespace keel::remoting
