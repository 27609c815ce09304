#pragma once

#include <keel/services/popping.hpp>

#include "test_broker.hpp"

namespace keel::test {

struct Popped : PopResult {
  std::vector<Received> messages;

  Texts bodies() const { return Pulled{{}, messages}.bodies(); }
  LeaseId lease(std::size_t index = 0) const {
    const Message& numbers = messages.at(index).numbers;
    return {numbers.queue_id, numbers.offset, taken_at};
  }
};

/// For suites in which group "g" pops from "orders".
struct WithPops : OnEachStorage {
  Popped pop(std::int32_t max_messages = 32) {
    request.max_messages = max_messages;
    std::vector<Received> messages;
    const PopResult result = must(broker->popping.pop(
        request, [&](const Message& message) { messages.emplace_back(message); }));
    return {result, std::move(messages)};
  }
  bool ack(const LeaseId& lease) {
    return must(broker->leases.ack("g", request.queue.topic, {&lease, 1})).at(0) ==
           LeaseState::current;
  }
  Result<LeaseId> change(const LeaseId& lease, TimeMs invisible) {
    return broker->leases.hide("g", "orders", lease, invisible);
  }
  void send(const Texts& bodies) {
    for (const std::string& body : bodies) must(broker.send(orders, body));
  }
  /// Each message's group is the first letter of its body.
  void send_grouped(const Texts& bodies) {
    for (const std::string& body : bodies) {
      must(broker.send(orders, body, {{"__SHARDINGKEY", body.substr(0, 1)}}));
    }
  }
  WaitId wait(int& wakes) {
    const Popped nothing = pop();
    EXPECT_THAT(nothing.messages, testing::IsEmpty());
    last_point = nothing.wait_point;
    return broker->waiting.wait(last_point, [&wakes] { ++wakes; });
  }

  PopRequest request{.group = "g", .queue = {"orders", any_queue}, .invisible_ms = 100};
  WaitPoint last_point;
};

}  // namespace keel::test
