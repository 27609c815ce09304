// Shares a topic with the other members of a group, until standard input ends.

#include <iostream>
#include <keel/client/push_consumer.hpp>
#include <syncstream>

#include "fail.hpp"

int main() {
  using namespace keel::client;
  const auto print = [](std::span<const Received> messages) {
    for (const Received& message : messages)
      std::osyncstream{std::cout} << message.body << std::endl;
    return Outcome::done;
  };
  const auto consumer = PushConsumer::start({.group = "billing",
                                             .subscriptions = {{"orders", Filter::tags("money")}},
                                             .start = Start::first()},
                                            print);
  if (!consumer) return fail(consumer.error());
  std::cin.ignore();
}
