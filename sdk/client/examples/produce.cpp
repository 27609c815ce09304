// Sends one order's events, which stay in order, and a reminder that is delivered later.

#include <iostream>
#include <keel/client/producer.hpp>

#include "fail.hpp"

int main() {
  using namespace keel::client;
  auto producer = Producer::create();
  if (!producer) return fail(producer.error());

  for (const Message& message : {
           Message{.topic = "orders", .body = "placed", .message_group = "order-17"},
           Message{.topic = "orders", .body = "paid", .tag = "money", .message_group = "order-17"},
           Message{.topic = "orders", .body = "remind", .delay = std::chrono::minutes{30}},
       }) {
    const auto receipt = producer->send(message);
    if (!receipt) return fail(receipt.error());
    std::cout << message.body << " has id " << receipt->id << '\n';
  }
}
