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

  void add(const Header& request, ResponseCode response, bool is_long_poll);

 private:
  Metering* metering_;
  std::map<std::tuple<RequestCode, ResponseCode, bool>, RequestTimer*> timers_;
};

}  // namespace keel::remoting
