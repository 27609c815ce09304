#pragma once

#include <keel/client/message.hpp>
#include <keel/client/options.hpp>
#include <keel/result.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace keel::client {

struct PullConsumerOptions {
  Connection connection = {};
  /// Whose offsets it reads and commits. It does not become a member.
  std::string group = "TOOLS_CONSUMER";
  Filter filter = {};
  /// The most messages that one poll returns, from 1 to 1,024. The broker may give fewer.
  std::int32_t pull_batch = 32;
};

/// Reads the queues that it is told to, and commits only when it is told to. It keeps at most one
/// pull's messages for each queue.
///
/// Threading: one caller at a time.
class __attribute__((visibility("default"))) PullConsumer {
 public:
  static Result<PullConsumer> create(PullConsumerOptions options = {});

  PullConsumer(PullConsumer&&) noexcept;
  PullConsumer& operator=(PullConsumer&&) noexcept;
  ~PullConsumer();

  /// The topic's readable queues, sorted.
  Result<std::vector<Queue>> queues(const std::string& topic);

  Result<QueueOffset> find(const Queue& queue, Start start);
  Result<std::optional<QueueOffset>> committed(const Queue& queue);

  /// From now on, `poll` reads this queue too, from `offset`.
  void seek(const Queue& queue, QueueOffset offset);
  /// `poll` no longer reads it.
  void release(const Queue& queue);

  /// The offset after all that `poll` has returned or filtered out. Nothing if it is not read.
  std::optional<QueueOffset> position(const Queue& queue) const;

  /// The next messages of one queue; none if there are none within `wait`. An offset that is not in
  /// its queue moves to the nearest that is. After an error, poll again: nothing is skipped.
  Result<std::vector<Received>> poll(Duration wait);

  /// Stores every queue's position as the group's offset.
  Status commit();
  Status commit(const Queue& queue, QueueOffset next);

 private:
  struct Parts;
  explicit PullConsumer(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::client
