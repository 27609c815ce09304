// Sending stored messages again, to another topic.
#pragma once

#include <keel/client/producer.hpp>

#include <thread>
#include "admin/cluster.hpp"

namespace keel::admin {

/// How many of the first messages make one batch, which every broker takes. At least one.
std::size_t first_batch(std::span<const client::Message> messages);

/// With its id, tag, keys, properties and message group, and no delay.
Result<client::Message> copy_of(client::Received message, const std::string& topic);

struct Copy {
  std::string source;
  std::string target;
  /// If set, the target is created with so many queues on each broker group.
  std::optional<std::int32_t> queues = {};
  /// If set, only what this group has not read is copied.
  std::string group = {};
  /// Moves that group past what has been copied, so that a copy which was cut short can go on.
  bool commits = false;
};

/// Repeats a send for as long as the broker answers "slow down". Such a send has stored nothing.
auto send_patiently(const auto& send) {
  while (true) {
    auto outcome = send();
    if (outcome || outcome.error().cause != Cause::limit_reached) return outcome;
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
}

/// Copies the source topic's current messages to the target topic, spread evenly over its queues. A
/// message group stays in order.
Result<Json> copy_topic(Cluster& cluster, const Copy& copy, const OnProgress& on_progress);

}  // namespace keel::admin
