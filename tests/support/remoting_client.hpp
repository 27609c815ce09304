// A blocking Remoting client for tests that talk to a broker over a real socket.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <keel/function_ref.hpp>
#include <keel/message.hpp>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <keel/services/guarding.hpp>
#include "remoting/header.hpp"
#include "support/raw_connection.hpp"

namespace keel::test {

using FieldMap = std::map<std::string, std::string>;

struct Request {
  remoting::RequestCode code{};
  FieldMap fields = {};
  std::string body = {};

  /// A copy with one field set, or left out.
  Request with(const std::string& name, std::string_view value) const;
  Request without(const std::string& name) const;
};

/// Requests as Apache's Java client fills them in.
namespace requests {

Request create_topic(std::string_view topic, int queues);
/// `properties` is in wire form: "TAGS\1a\2".
Request send(std::string_view topic, int queue, std::string_view body,
             std::string_view properties = {});
Request send_batch(std::string_view topic, int queue, const std::vector<std::string>& bodies);
/// Up to 32 messages of any tag, without waiting.
Request pull(std::string_view group, std::string_view topic, int queue, std::int64_t offset);
Request commit(std::string_view group, std::string_view topic, int queue, std::int64_t offset);
Request query_offset(std::string_view group, std::string_view topic, int queue);

}  // namespace requests

/// A received reply or request.
struct Frame : remoting::Header {
  std::string remark;
  FieldMap fields;
  std::string body;

  /// Throws if the field is missing or is not a number.
  std::int64_t number(const std::string& field) const;
  /// The records in the body, as views into it. Throws if it holds anything else.
  std::vector<Message> messages() const&;
  std::vector<Message> messages() const&& = delete;
  std::vector<std::string> bodies() const;
};

/// The peer closed or reset the connection.
struct ConnectionLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Every failure throws, and so does silence for longer than `timeout`, so no test can hang.
class RemotingClient {
 public:
  explicit RemotingClient(std::string_view address,
                          remoting::Encoding encoding = remoting::Encoding::json,
                          std::chrono::milliseconds timeout = std::chrono::seconds{30});

  /// If set, every request is signed.
  std::optional<Credentials> credentials;

  /// Sends a request and returns its reply, whatever the code.
  Frame call(const Request& request) { return await_reply(start(request)); }
  /// The same, but any code other than success throws.
  Frame call_ok(const Request& request);

  /// Sends a request without waiting for its reply, and returns its opaque.
  std::int32_t start(const Request& request);
  void one_way(const Request& request);
  void write_raw(std::string_view bytes);

  /// Each takes the oldest frame that fits, and keeps the others that arrive meanwhile.
  Frame await_reply(std::int32_t opaque);
  Frame await_any_reply();
  Frame await_request(remoting::RequestCode code);
  /// Returns once the peer has closed the connection.
  void await_close();

  /// What has been received and not yet taken, oldest first.
  const std::deque<Frame>& unclaimed() const { return unclaimed_; }

  void create_topic(std::string_view topic, int queues);
  /// Returns the message's queue offset.
  std::int64_t send(std::string_view topic, int queue, std::string_view body,
                    std::string_view properties = {});
  Frame pull(std::string_view group, std::string_view topic, int queue, std::int64_t offset);
  void commit(std::string_view group, std::string_view topic, int queue, std::int64_t offset);
  /// Nothing if the group has committed none.
  std::optional<std::int64_t> query_offset(std::string_view group, std::string_view topic,
                                           int queue);

 private:
  void write(const remoting::Header& header, const Request& request);
  void flush();
  void wait_and_collect();
  Frame await(FunctionRef<bool(const Frame&)> wanted);

  std::unique_ptr<RawConnection> connection_;
  remoting::Encoding encoding_;
  std::int32_t last_opaque_ = 0;
  std::deque<Frame> unclaimed_;
};

}  // namespace keel::test
