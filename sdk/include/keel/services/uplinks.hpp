// The node's side of its calls to the name servers in `broker.nameservers`. The core opens no
// socket, so a transport makes them: it waits here for work, and reports what it is told.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/routing.hpp>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

/// Threading: any thread. A wait ends early when `stop` is requested.
class Uplinks {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  /// Takes the job, and gives the name servers as "host:port". Below, `server` is an index into
  /// this list. Only the first caller gets any.
  virtual std::vector<std::string> claim() = 0;

  /// The own broker with all of its topics. Nothing while it should not be listed.
  virtual std::optional<Registration> own_registration() = 0;

  /// Counts the changes to `own_registration`. Waits for the count to differ from `seen`.
  virtual std::uint64_t await_own_change(std::uint64_t seen, Deadline deadline,
                                         std::stop_token stop) = 0;

  /// Gives the outcome of each registration and renewal, with the causes of
  /// `Registering::register_broker`.
  virtual void report_registration(std::size_t server, const Status& outcome) = 0;

  /// Gives the settings that a name server holds for the own broker's topics.
  virtual void report_order_settings(const std::vector<OrderSetting>& settings) = 0;

  /// The topics whose routes are in use. Ask for them again about twice a second.
  virtual std::vector<std::string> watched_topics() = 0;

  /// Waits until some of them have had no report from `server`, and gives those.
  virtual std::vector<std::string> await_new_topics(std::size_t server, Deadline deadline,
                                                    std::stop_token stop) = 0;

  /// An empty route says that the server does not know the topic. It may run the callbacks of
  /// `Routing::find_route`.
  virtual void report(std::size_t server, std::string_view topic,
                      const Result<std::vector<RoutePart>>& route) = 0;

 protected:
  ~Uplinks() = default;
};

}  // namespace keel
