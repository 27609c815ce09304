// Takes a few messages, as a worker would take jobs.

#include <iostream>
#include <keel/client/simple_consumer.hpp>

#include "fail.hpp"

int main() {
  using namespace keel::client;
  using namespace std::chrono_literals;
  auto consumer =
      SimpleConsumer::create({.group = "packers", .topic = "orders", .from_first = true});
  if (!consumer) return fail(consumer.error());

  const auto jobs = consumer->receive(/*max_messages=*/16, /*invisible=*/30s, /*wait=*/5s);
  if (!jobs) return fail(jobs.error());
  for (const Leased& job : *jobs) {
    std::cout << job.body << '\n';
    if (const auto acked = consumer->ack(job); !acked) return fail(acked.error());
  }
}
