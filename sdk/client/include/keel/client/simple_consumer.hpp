#pragma once

#include <keel/client/message.hpp>
#include <keel/client/options.hpp>
#include <keel/result.hpp>
#include <memory>
#include <string>
#include <vector>

namespace keel::client {

struct SimpleConsumerOptions {
  Connection connection = {};
  std::string group;
  std::string topic;
  /// What it skips is skipped for the whole group.
  Filter filter = {};
  /// A new group starts at the oldest message, instead of where the broker's rule puts it.
  bool from_first = false;
};

/// One delivery of one message.
struct Leased : Received {
  std::string handle = {};
};

/// Shares a topic message by message: any consumer of the group takes from any queue. A message
/// that is not acknowledged within its invisible time is delivered again. Needs Keel or RocketMQ 5.
///
/// Threading: any thread.
class __attribute__((visibility("default"))) SimpleConsumer {
 public:
  static Result<SimpleConsumer> create(SimpleConsumerOptions options);

  SimpleConsumer(SimpleConsumer&&) noexcept;
  SimpleConsumer& operator=(SimpleConsumer&&) noexcept;
  ~SimpleConsumer();

  /// Up to `max_messages`, which is from 1 to 32; none if there are none within `wait`.
  Result<std::vector<Leased>> receive(std::int32_t max_messages, Duration invisible, Duration wait);

  Status ack(const Leased& message);

  /// Hides the message for so long from now, and gives it the handle that then holds it.
  Status change_invisible_time(Leased& message, Duration invisible);

 private:
  struct Parts;
  explicit SimpleConsumer(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::client
