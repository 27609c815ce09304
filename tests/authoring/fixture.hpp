#pragma once

#include <keel/testing/test_broker.hpp>

#include "e2e/commands/fixture.hpp"
#include "support/files.hpp"

namespace keel::test {

using namespace std::chrono_literals;
using keel::testing::TestBroker;
using Texts = std::vector<std::string>;

inline std::string sample(const std::string& name) {
  return KEEL_SAMPLE_DIRECTORY "/" + name + ".so";
}

inline Texts bodies(const std::vector<client::Received>& messages) {
  Texts texts;
  texts.reserve(messages.size());
  for (const client::Received& message : messages) texts.push_back(message.body);
  return texts;
}

/// A member of the group "billing" that reads "orders".
inline client::PushConsumer join_billing(client::Connection connection, std::string client_id) {
  connection.client_id = std::move(client_id);
  return must(client::PushConsumer::start(
      {.connection = connection, .group = "billing", .subscriptions = {{"orders", {}}}},
      [](auto /*messages*/) { return client::Outcome::done; }));
}

inline ::testing::AssertionResult comes_to_hold(const client::PushConsumer& member,
                                                const std::vector<int>& queues) {
  const auto held = [&] {
    std::vector<int> ids;
    for (const client::QueueProgress& one : member.progress()) {
      if (one.queue.topic == "orders") ids.push_back(one.queue.id);
    }
    return ids;
  };
  return becomes(held, queues);
}

}  // namespace keel::test
