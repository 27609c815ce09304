// What each producer or consumer has: an id, a network thread, connections and the name servers.
#pragma once

#include <atomic>
#include <future>
#include <keel/client/options.hpp>
#include <map>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include "client/channel.hpp"
#include "client/validation.hpp"
#include "remoting/replies.hpp"
#include "remoting/requests/consuming.hpp"

namespace keel::client {

namespace requests = remoting::requests;
using remoting::Command;
using remoting::FrameWriter;
using remoting::JsonDocument;
using remoting::JsonValue;
using remoting::read_body;
using remoting::read_status;
using remoting::RequestCode;

/// What servers do unasked. Both run on the network thread.
struct Events {
  /// A Channel::OnRequest that is also told who asks.
  std::function<void(const std::string& address, const Command& request, std::string& out)>
      on_request = {};
  std::function<void()> on_disconnect = {};
};

/// Waits for all of them, and gives the first failure.
Status await_all(std::vector<std::future<Status>>& answers);

/// Calls `start` with a callback, and returns the future of what that callback is given.
template <typename T>
std::future<T> future_of(const auto& start) {
  const auto promise = std::make_shared<std::promise<T>>();
  std::future<T> future = promise->get_future();
  start([promise](T outcome) { promise->set_value(std::move(outcome)); });
  return future;
}

inline Time wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

/// Below, `read` turns a reply into a Result or a Status, on the network thread. Whichever way a
/// request fails, the error names the address.
///
/// Ownership: close it before destroying anything that a callback uses.
/// Threading: any thread, but the network thread cannot wait for an answer.
class Session {
 public:
  template <typename Read>
  using Answer = std::invoke_result_t<Read, const Command&>;

  /// `connection` is complete. A node gives its own `tls`, in place of the connection's settings.
  explicit Session(Connection connection, Events events = {}, security::TlsProvider tls = {});
  ~Session() { close(); }

  const std::string& client_id() const { return connection_.client_id; }
  const std::vector<std::string>& name_servers() const { return name_servers_; }

  EventLoop& loop() { return loop_; }
  std::shared_ptr<Channel> channel_to(const std::string& address);
  /// Fails what is unanswered, and ends the network thread.
  void close();

  /// For failures that no call can return. One that keeps coming is reported every 30 s.
  void report(const Error& error);
  /// For a catch block.
  void report_exception(std::string_view thrower);

  Status check_may_wait() const;

  /// `hold` is how long the server may keep the request.
  template <typename Read, typename Done>
  void ask(const std::string& address, const auto& request, const Read& read, Done done,
           Duration hold = {}) {
    channel_to(address)->ask(
        request,
        [address, read = std::decay_t<Read>{read},
         done = std::move(done)](const Result<const Command*>& reply) {
          if (!reply) return done(Answer<Read>{reply.error()});
          Answer<Read> answer = read(**reply);
          done(answer ? std::move(answer) : Answer<Read>{from(address, answer.error())});
        },
        hold);
  }

  template <typename Read>
  std::future<Answer<Read>> begin(const std::string& address, const auto& request, Read read,
                                  Duration hold = {}) {
    return future_of<Answer<Read>>(
        [&](const auto& done) { ask(address, request, read, done, hold); });
  }

  template <typename Read>
  Answer<Read> call(const std::string& address, const auto& request, Read read,
                    Duration hold = {}) {
    if (const Status may = check_may_wait(); !may) return may.error();
    return begin(address, request, read, hold).get();
  }

  using OnDocument = std::function<void(Result<JsonDocument>)>;

  /// Asks each name server in turn until one names a master, since one that has just started knows
  /// nothing yet. Failing that, it gives the best answer. `topic` is the only field, if it is
  /// given.
  void ask_name_server(RequestCode code, const std::string& topic, OnDocument done);
  Result<JsonDocument> call_name_server(RequestCode code);

  /// Every broker group that the name server lists, sorted.
  Result<std::vector<BrokerSet>> brokers();

 private:
  static Error from(const std::string& address, const Error& error);
  struct Inquiry;
  void try_name_server(const std::shared_ptr<Inquiry>& inquiry, std::size_t index);
  void conclude(Inquiry& inquiry) const;

  const Connection connection_;
  const std::vector<std::string> name_servers_;
  std::atomic<std::size_t> last_good_server_ = 0;

  const Events events_;
  const security::TlsProvider tls_;
  EventLoop loop_;

  std::mutex mutex_;
  std::map<std::string, Clock::time_point> reported_;
  std::map<std::string, std::shared_ptr<Channel>> channels_;
  bool is_closed_ = false;
};

}  // namespace keel::client
