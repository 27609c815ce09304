// Reads what a group has not read of a topic, and commits at the end.

#include <iostream>
#include <keel/client/pull_consumer.hpp>

#include "fail.hpp"

int main() {
  using namespace keel::client;
  auto consumer = PullConsumer::create({.group = "audit"});
  if (!consumer) return fail(consumer.error());
  const auto queues = consumer->queues("orders");
  if (!queues) return fail(queues.error());
  for (const Queue& queue : *queues) {
    const auto committed = consumer->committed(queue);
    if (!committed) return fail(committed.error());
    consumer->seek(queue, committed->value_or(0));
  }

  while (true) {
    const auto messages = consumer->poll(std::chrono::seconds{1});
    if (!messages) return fail(messages.error());
    if (messages->empty()) return consumer->commit() ? 0 : 1;
    for (const Received& message : *messages) std::cout << message.body << '\n';
  }
}
